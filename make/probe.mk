.PHONY: test-headers test-verbs bench-verbs test-gpu

VENDOR := $(TOOLS)/vendor
HPCIMAGE_TEST_IMAGE ?= $(CURDIR)/output/debian-13/image.qcow2
IN_GUEST = HPCIMAGE_TEST_IMAGE='$(abspath $(HPCIMAGE_TEST_IMAGE))' go test -tags guest -timeout 2h -count 1 -v ./validate/probe/transfer

# NVSHMEM brings NCCL and UCX with it.
vendor.nvshmem := libnvshmem-dev=3.5.19
vendor.cudart  := cuda-cudart-dev_linux-64=12.9
vendor.crt     := cuda-crt-dev_linux-64=12.9
vendor.nvml    := cuda-nvml-dev=12.9
vendor.hsa     := rocr-runtime=6.3.3

$(VENDOR)/%:
	scripts/conda-tool '$@' '$(vendor.$*)'

## test-headers: compare the probe's constants, structs and calls with the vendors' headers, and load their libraries.
test-headers: host $(addprefix $(VENDOR)/,nvshmem cudart crt nvml hsa)
	HPCPROBE_TEST_VENDOR='$(VENDOR)' go test -tags headers -count 1 -v -run 'Headers|Prototypes|^TestReal' ./validate/probe/transfer

## test-verbs: run the probe on Soft-RoCE, in one guest and between two. It boots what `make image` published.
test-verbs: host
	$(IN_GUEST) -run 'OneGuest|TwoGuests'

## bench-verbs: compare the probe's bandwidth with ib_write_bw's, in one guest.
bench-verbs: host
	$(IN_GUEST) -run '^$$' -bench Perftest -benchtime 7x

## test-gpu: run the probe's GPU half on this machine's NVIDIA GPU, with its NCCL and UCX.
test-gpu: host
	go test -tags gpu -count 1 -v -run '^TestReal' ./validate/probe/transfer

# A program needs a glibc as new as the one that it was linked with. GLIBC=2.28 makes a probe that runs on EL 8.
ifneq ($(filter dist,$(MAKECMDGOALS)),)
GLIBC ?= 2.28
endif
ifdef GLIBC
vendor.glibc-$(GLIBC) := sysroot_linux-64=$(GLIBC)
SYSROOT := $(VENDOR)/glibc-$(GLIBC)/x86_64-conda-linux-gnu/sysroot
build dist: $(VENDOR)/glibc-$(GLIBC)
build dist: export CGO_CFLAGS := -O2 --sysroot=$(SYSROOT)
build dist: export CGO_LDFLAGS := --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64
endif
