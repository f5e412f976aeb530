AZURE_TEST = scripts/as-builder go test -tags netgo,osusergo,azure,sdk_models -count 1 -timeout 0 -v
AZURITE   := $(TOOLS)/azurite/node_modules/.bin/azurite-blob

.PHONY: test-azure bench-upload testacc

## test-azure: build, upload, validate and publish with Packer against a stand-in for Azure, whose VMs are real guests.
test-azure: plugin $(TOOLS)/packer $(AZURITE)
	AZURITE='$(AZURITE)' $(AZURE_TEST) ./cloud/azure ./tests/azure -run 'TestNetworkBodies|TestStandIn' $(ARGS)

## bench-upload: send a disk of 64 GiB to Azurite, and read it back.
bench-upload: build $(AZURITE)
	AZURITE='$(AZURITE)' $(AZURE_TEST) ./tests/azure -run '^$$' -bench Upload -benchtime 1x

## testacc: the same flow on a real subscription, which costs money. docs/azure.md lists the variables.
testacc: plugin $(TOOLS)/packer
	$(AZURE_TEST) ./tests/azure -run TestSubscription -subscription \
		-gallery '$(AZURE_GALLERY)' -ssh-from '$(AZURE_SSH_FROM)' -gpu-vm-size '$(AZURE_GPU_VM_SIZE)'

$(AZURITE):
	npm install --no-audit --no-fund --ignore-scripts --prefix '$(TOOLS)/azurite' azurite@3.37.0
