package check

import (
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node/pci"
)

// checkNCCLConf finds files that describe another machine than this one.
func (s *system) checkNCCLConf() []report.Check {
	var findings []report.Check
	gpus := s.gpus(pci.NVIDIA, pci.AMD)
	for _, variable := range []string{"NCCL_GRAPH_FILE", "NCCL_TOPO_FILE"} {
		id, file, graph := "nccl-conf/"+variable, s.job.settings[variable], variable == "NCCL_GRAPH_FILE"
		if file == "" {
			continue
		}
		if s.access == atRest || len(gpus) == 0 {
			if graph {
				findings = append(findings, cause.NCCLConfWrongForVM.Warn(id, "%s is set for every node, and %s fits one kind of machine", variable, file))
			}
			continue
		}
		data, err := s.job.root.ReadFile(file)
		if err != nil {
			findings = append(findings, cause.NCCLConfWrongForVM.Warn(id, "%s is set: %v", variable, err))
			continue
		}
		devices, addresses := namedGPUs(string(data))
		absent := slices.DeleteFunc(addresses, func(address string) bool {
			return slices.ContainsFunc(gpus, func(gpu pci.Function) bool { return strings.EqualFold(gpu.Address, address) })
		})
		switch {
		case graph && devices > len(gpus):
			findings = append(findings, cause.NCCLConfWrongForVM.Fail(id, "%s routes through %d GPUs, and the machine has %d", file, devices, len(gpus)))
		case len(absent) > 0:
			findings = append(findings, cause.NCCLConfWrongForVM.Warn(id, "%s lists GPUs that the machine lacks: %s", file, some(absent)))
		default:
			findings = append(findings, pass(id, "%s names no GPU that the machine lacks", file))
		}
	}
	return findings
}

// namedGPUs counts the GPUs in one of NCCL's graph files, and lists the addresses of those in a topology file.
func namedGPUs(text string) (devices int, addresses []string) {
	numbers := map[string]bool{}
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		token, err := decoder.Token()
		if err != nil {
			return len(numbers), addresses
		}
		element, _ := token.(xml.StartElement)
		attribute := map[string]string{}
		for _, a := range element.Attr {
			attribute[a.Name.Local] = a.Value
		}
		if element.Name.Local == "gpu" {
			numbers[attribute["dev"]] = true
		} else if element.Name.Local == "pci" && strings.HasPrefix(attribute["class"], "0x03") {
			addresses = append(addresses, attribute["busid"])
		}
	}
}

func (s *system) checkSharedMemory() []report.Check {
	dir, err := s.job.root.HostPath("/dev/shm")
	var stat unix.Statfs_t
	if err == nil {
		err = unix.Statfs(dir, &stat)
	}
	if err != nil {
		return one(unknown("shm", err))
	}
	return one(judgeSharedMemory(stat.Bavail*uint64(stat.Bsize), stat.Blocks*uint64(stat.Bsize), len(s.gpus(pci.NVIDIA, pci.AMD))))
}

func judgeSharedMemory(free, total uint64, gpus int) report.Check {
	const id, containerDefault = "shm", 64 << 20
	// A tmpfs without a limit shows no blocks.
	if total > 0 && free <= containerDefault {
		return failIf(gpus > 1, cause.ShmTooSmall.Fail(id, "/dev/shm has %d of %d MiB free, and the ranks on a node talk through it", free>>20, total>>20))
	}
	return pass(id, "/dev/shm has room")
}

// checkBootstrapInterface applies NCCL's syntax: prefixes, or whole names after "=", or exclusions after "^".
func (s *system) checkBootstrapInterface() []report.Check {
	interfaces := map[string]bool{}
	for line := range strings.Lines(s.root.Value("/proc/" + s.job.pid + "/net/dev")) {
		if name, _, ok := strings.Cut(line, ":"); ok {
			interfaces[strings.TrimSpace(name)] = true
		}
	}
	names := slices.Sorted(maps.Keys(interfaces))
	var findings []report.Check
	for _, variable := range []string{"NCCL_SOCKET_IFNAME", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"} {
		list, exclude := strings.CutPrefix(s.job.settings[variable], "^")
		list, exact := strings.CutPrefix(list, "=")
		chosen := func(name string) bool {
			return exclude != slices.ContainsFunc(strings.Split(list, ","), func(want string) bool {
				return name == want || !exact && want != "" && strings.HasPrefix(name, want)
			})
		}
		if list != "" && len(names) > 0 && !slices.ContainsFunc(names, chosen) {
			findings = append(findings, cause.BootstrapNetwork.Fail("bootstrap/"+variable, "%s is %s, and the interfaces are %s",
				variable, s.job.settings[variable], some(names)))
		}
	}
	return findings
}
