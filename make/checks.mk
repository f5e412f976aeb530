.PHONY: bench-checks fuzz-checks

## bench-checks: time `hpcprobe check --root` on the tree in ROOT, and compare it with hashing the promised files alone.
bench-checks:
	@test -n '$(ROOT)' || { echo 'Name a sealed tree: make bench-checks ROOT=DIR' >&2; exit 2; }
	HPCPROBE_BENCH_ROOT='$(abspath $(ROOT))' go test ./validate/probe/check -run '^$$' -bench Root -benchtime 10x

## fuzz-checks: fuzz each parser of the checks and the probe for FUZZTIME (default 20s).
fuzz-checks:
	@set -e; for file in $$(grep -rl '^func Fuzz' validate/probe/check validate/probe/transfer); do \
		for target in $$(grep -o '^func Fuzz[A-Za-z]*' $$file | cut -c6-); do \
			echo "$$target in $$file"; \
			go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target\$$" -fuzzminimizetime 1x -fuzztime '$(or $(FUZZTIME),20s)'; \
		done; \
	done
