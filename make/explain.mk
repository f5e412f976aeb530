.PHONY: bench-explain fuzz-explain

## bench-explain: stream 1 GB of each kind of log, and score the rules on reports that they have not met.
bench-explain:
	go test ./validate/probe/explain -v -run HeldOut -bench Log -benchtime 1x

## fuzz-explain: fuzz the log reader for FUZZTIME (default 20s).
fuzz-explain:
	go test ./validate/probe/explain -run '^$$' -fuzz FuzzLog -fuzzminimizetime 1x -fuzztime '$(or $(FUZZTIME),20s)'
