TRY = go test -tags faults -count 1 -timeout 0 -v ./tests/faults

.PHONY: faults steady test-nodes bench-verdict

## faults: break the test image in many ways, and expect each to be refused. ARGS=-boot-all boots every one.
faults: test-image
	$(TRY) -run 'TestFaults|TestEvidence' $(ARGS)

## steady: validate the untouched test image five times, on each of Debian's kernels.
steady: test-image test-image-cloud
	$(TRY) -run TestSteady
	$(TRY) -run TestSteady -candidate '$(CURDIR)/output/candidates/test-cloud'

## bench-verdict: compare validating what `make image` built with a bare boot of it.
bench-verdict: build
	$(TRY) -run '^$$' -bench Verdict -benchtime 3x -candidate '$(CURDIR)/output/candidates/debian-13'

## test-nodes: have the SSH validator check two guests that run the test image.
test-nodes: test-image
	$(TRY) -run TestGuestsAsNodes
