package explain

import (
	"slices"
	"strings"
	"testing"
)

// publicReports returns the logs of a file in testdata, and their causes, by address.
func publicReports(t *testing.T, file string) (logs, causes map[string]string) {
	logs, causes = map[string]string{}, map[string]string{}
	for _, section := range strings.Split(readFile(t, file), "\n== ")[1:] {
		heading, log, _ := strings.Cut(section, "\n")
		address, cause, _ := strings.Cut(heading, " ")
		logs[address], causes[address] = log, cause
	}
	return logs, causes
}

func TestPublicReports(t *testing.T) {
	logs, causes := publicReports(t, "reports.txt")
	first := 0
	for address, want := range causes {
		d := diagnose(t, logs[address])
		place := slices.Index(d.causes(), want)
		if place == 0 {
			first++
		}
		if want == "none" && len(d.Findings) > 0 || want != "none" && (place < 0 || place > 2) {
			t.Errorf("%s: got %v, want %s among the first three", address, d.causes(), want)
		}
		for _, f := range d.Findings {
			if f.Confidence == Certain && f.Cause != want {
				t.Errorf("%s: certain of %s, but it was %s", address, f.Cause, want)
			}
		}
	}
	t.Logf("%d reports; the cause ranks first in %d", len(logs), first)
}

// The rules may miss a report that they were not written for, but must not be certain of a wrong cause.
func TestHeldOutReports(t *testing.T) {
	logs, causes := publicReports(t, "held-out.txt")
	learned, _ := publicReports(t, "reports.txt")
	var faults, first, firstThree, blameless int
	for address, want := range causes {
		if _, ok := learned[address]; ok {
			t.Errorf("%s is in reports.txt too", address)
		}
		d := diagnose(t, logs[address])
		for _, f := range d.Findings {
			if f.Confidence == Certain && f.Cause != want {
				t.Errorf("%s: certain of %s, but it was %s", address, f.Cause, want)
			}
		}
		if want != "none" {
			faults++
		}
		switch place := slices.Index(d.causes(), want); {
		case want == "none" && len(d.Findings) == 0:
			blameless++
		case place == 0:
			first++
			firstThree++
		case place == 1 || place == 2:
			firstThree++
		default:
			t.Logf("missed %s: got %v, want %s", address, d.causes(), want)
		}
	}
	t.Logf("%d faults: %d first, %d among the first three; %d with no fault: %d with no finding",
		faults, first, firstThree, len(logs)-faults, blameless)
	// The figures of docs/explain.md.
	if first < 10 || firstThree < 13 || blameless < 5 {
		t.Errorf("the score fell to %d first, %d among the first three and %d with no finding, from 10, 13 and 5", first, firstThree, blameless)
	}
}

// Five well-known failures. Lines that come from no report follow the programs' wording, with made-up values.
func TestKnownFailures(t *testing.T) {
	logs, _ := publicReports(t, "reports.txt")
	const noQueues = "WARN: device mlx5_1 cannot allocate buffer on the specified memory type. Skipping...\n"
	const ibgdaOff = "transport.cpp:nvshmemi_transport_init:275: init failed for transport: IBGDA\n"
	vm := logs["https://github.com/NVIDIA/nccl/issues/660"]
	for name, c := range map[string]struct {
		log  string
		want []string // the likely causes, in order
		next string   // in the first one's command
	}{
		"NVSHMEM on an image with no peermem": {
			logs["https://github.com/Azure/azhpc-images/issues/316"], []string{"peermem-not-loaded"}, "lsmod",
		},
		"MI100 on inbox rdma-core": {
			logs["https://github.com/AMReX-Codes/amrex/issues/3692"], []string{"rocm-no-peer-path"}, "kallsyms",
		},
		"GeForce with UCX 1.8": {
			"ib_md.c:325  UCX  ERROR ibv_reg_mr(address=0x7f00, length=400, access=0xf) failed: Bad address\n" +
				"ucp_mm.c:137  UCX  ERROR failed to register address 0x7f00 mem_type bit 0x2 length 400 on md[7]=mlx5_0",
			[]string{"ucx-too-old", "gpu-lacks-gpudirect"}, "ucx_info",
		},
		"IBGDA without its options": {
			"WARN: cudaHostRegister with IoMemory failed with error=800. We may need to use a fallback path.\n" + ibgdaOff,
			[]string{"ibgda-driver-options-missing"}, "/proc/driver/nvidia/params",
		},
		"IBGDA with nv_peer_mem": {
			noQueues + ibgdaOff + "nv_peer_mem            16384  0\n", []string{"legacy-peermem-loaded"}, "nv_peer_mem",
		},
		"status 4 and Xid 31": {
			vm + "NVRM: Xid (PCI:0000:63:00): 31, pid=4100, Ch 00000010, intr 00000000. MMU Fault",
			[]string{"vm-p2p-blocked"}, "systemd-detect-virt",
		},
		"status 4 in a VM, where ACS must stay on": {
			vm + "Hypervisor detected: KVM\nACSCtl: SrcValid+ TransBlk- ReqRedir+", []string{"vm-p2p-blocked"}, "systemd-detect-virt",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := diagnose(t, c.log)
			d.Findings = slices.DeleteFunc(d.Findings, func(f Finding) bool { return f.Confidence != Likely })
			if !slices.Equal(d.causes(), c.want) || !strings.Contains(d.Findings[0].Next, c.next) {
				t.Errorf("got %+v, want %v", d.Findings, c.want)
			}
		})
	}
}

func TestRanking(t *testing.T) {
	const retries = "NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129\n"
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"a proof explains an ambiguous message": {
			notReady + "\nfabric manager NVIDIA GPU driver interface version 550.127.05 doesn't match with driver version 550.120",
			[]string{"fabric-manager-version-mismatch"},
		},
		"a dead rank explains its peers' errors": {"CUDA out of memory\n" + retries, nil},
		"repeats add no weight": {
			strings.Repeat(retries, 100) + "Port number 1 state is Down",
			[]string{"port-not-active", "wrong-gid-index", "rails-not-routed", "link-unstable"},
		},
	} {
		if got := diagnose(t, c.log).causes(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
