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
