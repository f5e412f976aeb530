package recipes

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	gh200 = "debian-13/arm64 gh200 rdma-core nvidia-driver:550 grace"
	gb200 = "ubuntu-24.04/arm64 gb200 kernel,flavor=nvidia-64k doca-ofed:3.2.2 nvidia-driver:580.126.20 grace nvidia-imex"
)

func TestNoPlanForArmNamesX86(t *testing.T) {
	x86 := regexp.MustCompile(`.{0,40}(amd64|x86|[^0]x64|linux-64|ttyS0|quadmath).{0,20}`)
	const all = " h100 doca-ofed:3.3.0 nvidia-driver:590.48.01 nvidia-peermem gdrcopy:2.5.1 fabric-manager cuda:13.0,source=conda-forge ucx:1.20 nccl:2.28" +
		" nvshmem:3.5 pmix openmpi:5.0.10 dcgm container-engine nvidia-container-toolkit azure"
	c, _ := shippedCatalog()
	for system := range c.systems {
		stack := system + "/arm64" + all
		if !strings.HasPrefix(system, "debian") {
			stack += " hpcx:2.25.1"
		}
		plan := brief(stack).plan(t)
		plan.Repositories = slices.Clone(plan.Repositories)
		for i := range plan.Repositories {
			plan.Repositories[i].Key = ""
		}
		text, err := json.Marshal(plan)
		if found := x86.FindAll(text, -1); err != nil || found != nil || plan.Arch != "arm64" {
			t.Errorf("%s on %s: %v %q", system, plan.Arch, err, found)
		}
	}
}

func TestATopologyNamesTheStacksArchitecture(t *testing.T) {
	for name, want := range map[string]string{"amd64": "x86_64", "arm64": "arm64"} {
		plan := files{
			"stack.hcl": debian + "arch = \"" + name + "\"\nrecipes = [\"site\"]\nuse \"vm-sizes\" {}\n",
			"site/lab.hcl": lines(`size "lab" { match = ["lab"], gpu = "h100", gpus = 1, topology = "lab" }
				topology "lab" { cpu_vendor = "site", cpu_family = 0, cpu_model = 0, cores = 4, link_speed = "8 GT/s", numa { gpus = ["0009:01:00.0"] } }`),
		}.plan(t)
		if text, err := json.Marshal(plan); err != nil || !strings.Contains(string(text), `arch=\"`+want+`\" vendor=\"site`) {
			t.Errorf("the plan for %s has no topology for %s: %v", name, want, err)
		}
	}
}

func TestArchTakesUnamesWordToo(t *testing.T) {
	for word, want := range map[string]string{"aarch64": "arm64", "ARM64": "arm64", "x86_64": "amd64"} {
		equal(t, files{"stack.hcl": debian + `arch = "` + word + `"`}.plan(t).Arch, want)
	}
}

func TestKernelsForArm(t *testing.T) {
	for stack, want := range map[string]string{
		"debian-13/arm64 t4":                                    "linux-image-arm64",
		"debian-13/arm64 t4 kernel,flavor=16k":                  "linux-image-arm64-16k",
		"ubuntu-24.04/arm64 t4 kernel,flavor=64k":               "linux-image-generic-64k",
		"ubuntu-24.04/arm64 t4 kernel,flavor=nvidia-64k":        "linux-image-nvidia-64k",
		"ubuntu-22.04/arm64 t4 kernel:6.8,flavor=nvidia-64k":    "linux-image-nvidia-64k-6.8",
		"ubuntu-24.04/arm64 t4 kernel,flavor=azure-nvidia":      "linux-image-azure-nvidia-lts-24.04",
		"ubuntu-24.04/arm64 t4 kernel:6.14,flavor=azure-nvidia": "linux-image-azure-nvidia-6.14",
	} {
		equal(t, brief(stack).plan(t).step(t, "kernel").Packages[0].Names[0], want)
	}
}

func TestGraceFollowsTheDriverAndTheCloud(t *testing.T) {
	for stack, want := range map[string][]string{
		gh200:                  {"memhp_default_state=online_movable", "ExecStart=/usr/bin/nvidia-persistenced", "!NVreg_Coherent", "!iommu.passthrough", "!NCCL_NET_GDR_LEVEL=PHB"},
		gh200 + " nccl:2.22.3": {"NCCL_NET_GDR_LEVEL=PHB"},
		gb200 + " nccl:2.27":   {"NVreg_CoherentGPUMemoryMode", "NVreg_CreateImexChannel0", `"nvidia-imex"`, "nodes_config.cfg", "!memhp", "!fabricmanager", "!NCCL_NET_GDR_LEVEL=PHB"},
		gb200 + " azure":       {"iommu.passthrough=1", "irqchip.gicv3_nolpi=y", "nd128-gb200-v6"},
		strings.Replace(gb200, "580.126.20", "570", 1): {"nvidia-imex-570", "memhp"},
	} {
		text, _ := json.Marshal(brief(stack).plan(t))
		for _, piece := range want {
			if piece, unwanted := strings.CutPrefix(piece, "!"); strings.Contains(string(text), piece) == unwanted {
				t.Errorf("%s: that the plan has %s is %t", stack, piece, unwanted)
			}
		}
	}
}

func TestWhatHasNoBuildIsRefused(t *testing.T) {
	for stack, want := range map[string]string{
		"ubuntu-24.04/arm64 mi300x rocm:6.4.4": "rocm has no build for arm64",
		"ubuntu-24.04 gb200":                   `Set arch = "arm64"`,
		"debian-13 t4 nvidia-driver:550 grace": "grace has no build for amd64",
		"debian-13 t4 kernel,flavor=16k":       "no 16k kernel for amd64",
		"debian-13/arm64 t4 kernel,flavor=64k": "no 64k kernel for arm64",
	} {
		// A matrix drops a cell for a refusal, and stops at any other mistake.
		if _, err := brief(stack).try(t, nil); !errors.As(err, new(*Refusal)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %s", stack, err, want)
		}
	}
}

func TestADownloadThatIsNamedForX86(t *testing.T) {
	stack := func(settings, path string) files {
		f := site("download \"agent\" {\nrepository = \"hpcx\"\nversion = \"1\"\nprefix = \"/opt/agent\"\npath = \"" + path + "\"\n}")
		return f.with("stack.hcl", f["stack.hcl"]+settings)
	}
	const arm = "arch = \"arm64\"\n"
	_, err := stack(arm, "agent-1_linux_x86_64.tar.gz").try(t, nil)
	fails(t, err, "stack.hcl:3", "agent-1_linux_x86_64.tar.gz", "is for amd64", foreignDownload)
	stack(arm, "agent-1_linux_${arch.rpm}.tar.gz").plan(t)
	stack(arm, "box64-1.tar.gz").plan(t)
	stack("", "cross-aarch64.tar.gz").plan(t)
	equal(t, stack(arm+`waive = ["`+foreignDownload+`"]`, "x64.tar.gz").plan(t).Waived, []string{foreignDownload})
}

func TestARecipeNamesOnlyKnownArchitectures(t *testing.T) {
	_, err := site(`arch = ["aarch64"]`).try(t, nil)
	fails(t, err, "site/x.hcl:3", `no arch "aarch64"`)
}
