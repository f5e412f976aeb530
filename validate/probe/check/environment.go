package check

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// harmfulSetting is a variable that can turn off what a check of level gpu stands for.
type harmfulSetting struct {
	name, check string
	harms       func(value string) bool
	why         cause.Cause
	effect      string
}

func oneOf(values ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(values, strings.ToLower(value)) }
}

func nonZero(value string) bool {
	n, err := strconv.ParseInt(value, 0, 64)
	return err == nil && n != 0
}

// onlyInterfaces reads UCX_NET_DEVICES, in which an RDMA device comes with its port, as in mlx5_0:1.
func onlyInterfaces(value string) bool {
	return value != "" && value != "all" && !strings.ContainsAny(value, ":^*")
}

// leavesOut reads UCX_TLS, a list of the transports to use or, after "^", to avoid. Every name that begins with
// one of the prefixes gives what is wanted, and only whole names the group.
func leavesOut(whole string, prefixes ...string) func(string) bool {
	return func(value string) bool {
		list, avoid := strings.CutPrefix(value, "^")
		names := strings.Split(list, ",")
		if avoid {
			return slices.Contains(names, whole)
		}
		return list != "" && !slices.ContainsFunc(names, func(name string) bool {
			return slices.ContainsFunc(append(prefixes, whole, "all"), func(p string) bool { return strings.HasPrefix(name, p) })
		})
	}
}

func harmfulSettings() []harmfulSetting {
	return []harmfulSetting{
		{"CUDA_VISIBLE_DEVICES", report.CheckDevices, oneOf("", "-1"), cause.GPUNotVisible.By(report.Image), "CUDA sees no GPU"},
		{"NCCL_IB_DISABLE", report.CheckNCCL, nonZero, cause.NCCLAvoidsRDMA, "NCCL uses sockets"},
		{"NCCL_NET", report.CheckNCCL, oneOf("socket"), cause.NCCLAvoidsRDMA, "NCCL uses sockets"},
		{"NCCL_NET_GDR_LEVEL", report.CheckNCCL, oneOf("0", "loc"), cause.NCCLAvoidsGPUDirect, "NCCL copies through host memory"},
		{"UCX_NET_DEVICES", report.CheckUCX, onlyInterfaces, cause.UCXAvoidsRDMA, "UCX uses no RDMA NIC"},
		{"UCX_TLS", report.CheckUCX, leavesOut("ib", "rc", "ud", "dc", "srd"), cause.UCXAvoidsRDMA, "UCX uses no RDMA NIC"},
		{"UCX_TLS", report.CheckUCX, leavesOut("cuda", "rocm"), cause.UCXLacksGPUSupport, "UCX cannot handle GPU memory"},
		{"UCX_IB_GPU_DIRECT_RDMA", report.CheckUCX, oneOf("n", "no", "0", "off"), cause.UCXAvoidsGPUDirect, "UCX copies through host memory"},
		{"NVSHMEM_IBGDA_NIC_HANDLER", report.CheckIBGDA, oneOf("cpu", "cpu_host_memory"), cause.IBGDAHandlerForced, "the CPU rings the NIC's doorbell"},
	}
}

// checkEnvironment finds settings that make a library pass GPUDirect by. One job may choose so; a whole image may not.
func (s *system) checkEnvironment() []report.Check {
	places := []place{{"", s.job.settings}}
	if s.options.PID == 0 {
		places = slices.Concat(places, s.servicePlaces(), s.ucxPlaces())
	}
	var findings []report.Check
	for _, h := range harmfulSettings() {
		_, hasGPUs := s.promisedModule(nvidia)
		promised := s.promised && (slices.Contains(s.expect.GPUChecks, h.check) || h.check == report.CheckDevices && hasGPUs)
		if h.check == report.CheckIBGDA && s.expect.Doorbell == manifest.DoorbellAny || !promised && !s.doesRDMA() {
			continue
		}
		for _, p := range places {
			if value, set := p.settings[h.name]; set && h.harms(value) {
				findings = append(findings, failIf(promised && s.pristine(), h.why.Fail("environment/"+h.name, "%s is %q%s, so %s", h.name, value, p.where, h.effect)))
				break
			}
		}
	}
	return findings
}

// place is where some jobs get settings from.
type place struct {
	where    string
	settings map[string]string
}

// servicePlaces are what systemd gives the services that start jobs.
func (s *system) servicePlaces() []place {
	read := func(where string, values []rootfs.Text) place {
		p := place{where, map[string]string{}}
		for _, value := range values {
			if value.Content == "" {
				clear(p.settings)
			}
			for _, m := range assignment.FindAllStringSubmatch(value.Content, -1) {
				p.settings[m[1]] = strings.Trim(m[2], `"'`)
			}
		}
		return p
	}
	config, _ := s.systemdConfig()
	places := []place{read(" in systemd's DefaultEnvironment", settings(config, "Manager", "DefaultEnvironment"))}
	for _, unit := range jobLaunchers() {
		texts, _ := s.unitTexts(unit)
		places = append(places, read(" in "+unit, settings(texts, "Service", "Environment")))
	}
	return places
}

// ucxPlaces are UCX's own files. Their sections can depend on the machine, and are left out.
func (s *system) ucxPlaces() (places []place) {
	lib, ok := s.library(libucp)
	if !ok {
		return nil
	}
	texts, _ := s.root.Texts("/etc/ucx/ucx.conf", path.Join(lib.Real, "../../etc/ucx/ucx.conf"))
	for _, text := range texts {
		p := place{" in " + text.Path, map[string]string{}}
		for _, line := range text.Lines() {
			name, value, ok := strings.Cut(line, "=")
			if !ok {
				break
			}
			p.settings[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
		places = append(places, p)
	}
	return places
}
