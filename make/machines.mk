QEMU_PLUGIN := $(PACKER_PLUGIN_PATH)/github.com/hashicorp/qemu/packer-plugin-qemu_v1.0.9_x5.0_linux_amd64
GUEST        = scripts/as-builder packer build -force $(ARGS)
AS_ROOT      = $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env PATH="$$PATH" HOME=/root)

.PHONY: test-stack test-base test-base-lvm test-mounts test-offline fuzz-archives guest-base

## test-stack: run hpc-stack twice, hpc-seal and hpc-validate on an emulated guest of Packer's QEMU builder.
test-stack: guest-base
	$(GUEST) -only qemu.stack tests/guest

## test-base: build on an earlier image's disk, and boot the result.
test-base: guest-base
	$(GUEST) -only hpc-local.rebase -var base_sha256=$$(sha256sum <output/guest/base/image.qcow2 | cut -c-64) tests/guest

## test-base-lvm: the same, with that image spread over XFS and LVM. It needs root and loop devices.
test-base-lvm: guest-base
	scripts/host-packages lvm2
	$(AS_ROOT) unshare --mount tests/guest/spread-over-lvm output/guest/base/image.qcow2 output/guest/lvm.qcow2
	$(GUEST) -only hpc-local.rebase -var base=output/guest/lvm.qcow2 -var base_sha256=$$(sha256sum <output/guest/lvm.qcow2 | cut -c-64) tests/guest

## test-mounts: read disks that the kernel and LVM have written, and mount the disks made of them. It needs root and loop devices.
test-mounts:
	scripts/host-packages lvm2
	$(AS_ROOT) go test -tags mounts,netgo,osusergo -count 1 ./builder/local/disk

guest-base: plugin $(TOOLS)/packer $(QEMU_PLUGIN)
	$(GUEST) -only hpc-local.base tests/guest

$(QEMU_PLUGIN):
	GOBIN='$(TOOLS)/bin' go install github.com/hashicorp/packer-plugin-qemu@v1.0.9
	install -D '$(TOOLS)/bin/packer-plugin-qemu' '$@'
	sha256sum <'$@' | cut -c-64 | tr -d '\n' >'$@_SHA256SUM'

## test-offline: fetch the default stack's files into an empty cache, then build it with no route out. It needs root.
test-offline: export HPCIMAGE_CACHE := $(CURDIR)/output/offline-cache
test-offline: plugin $(TOOLS)/packer
	rm -rf '$(HPCIMAGE_CACHE)'
	bin/hpcimage fetch templates/local/debian-13.hcl
	unshare --net sh -ec 'ip link set lo up; exec packer build -force "$$@" templates/local' sh $(ARGS)

## fuzz-archives: fuzz the readers of tar archives and conda packages for FUZZTIME each (default 20s).
fuzz-archives:
	for target in archive:FuzzEntries archive:FuzzBytes conda:FuzzUnpack conda:FuzzIndex; do \
		go test ./internal/$${target%:*} -run '^$$' -fuzz $${target#*:} -fuzztime $(or $(FUZZTIME),20s) || exit; \
	done
