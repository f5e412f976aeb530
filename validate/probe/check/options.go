package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/blame"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

func (s *system) readModprobe() (*kmod.Config, error) {
	files, err := s.root.DropIns(".conf", rootfs.ConfigDirs("modprobe.d")...)
	return kmod.ParseConfig(files, s.cmdline()), err
}

func (s *system) checkModuleOptions() []report.Check {
	return each(s.expect.ModuleOptions, func(want manifest.ModuleOption) report.Check {
		id := report.CheckModuleOptions + "/" + want.Module + "." + want.Name
		config, configErr := s.modprobe()
		index, indexErr := s.index()
		if err := errors.Join(configErr, indexErr); err != nil {
			return unknown(id, err)
		}
		if problem := s.optionProblem(config, index, want); problem != "" {
			return cause.ModuleOptionLost.Or(want.Cause).Fail(id, "%s%s", problem, s.blame.Find(blame.Clue{Line: `linux .*` + blame.Word(want.Name)}))
		}
		earlyConfig, held, err := s.early()
		if err != nil {
			return unknown(id, err)
		}
		if _, ok := held[s.optionTarget(want)]; !ok {
			return pass(id, "%s under every name; the initramfs does not hold the module", promise(want))
		}
		if problem := s.optionProblem(earlyConfig, held, want); problem != "" {
			return cause.StaleInitramfs.Fail(id, "%s holds the module, and there %s", s.initramfsPath(), problem)
		}
		return pass(id, "%s under every name, in the initramfs too", promise(want))
	})
}

// optionTarget is the name of the file that the option has to reach.
func (s *system) optionTarget(want manifest.ModuleOption) string {
	if m, ok := s.promisedModule(want.Module); ok {
		return fileName(m)
	}
	return cmp.Or(s.locate(want.Module), want.Module)
}

// optionProblem tries each name that leads to the module. It is empty if the option arrives by all of them.
func (s *system) optionProblem(config *kmod.Config, index kmod.Index, want manifest.ModuleOption) string {
	target := s.optionTarget(want)
	names := append([]string{want.Module}, want.Aliases...)
	if s.promised {
		// A module above it pulls it in by this name.
		names = append(names, target)
	}
	for _, name := range names {
		options, loads := config.Load(index, name).Options(target)
		if !loads && name != want.Module {
			continue
		} else if !loads {
			options = config.Options(name)
		}
		value, set := kmod.Lookup(options, want.Name)
		if !set {
			return fmt.Sprintf("`modprobe %s` does not set %s", name, promise(want))
		}
		if !satisfies(want, value) {
			source := cmp.Or(config.Setter(want.Name, value), "an install rule, whose shell cuts an unquoted value at `;`")
			return fmt.Sprintf("`modprobe %s` ends with %s=%q from %s, and the promise is %s", name, want.Name, value, source, promise(want))
		}
	}
	return ""
}

func promise(o manifest.ModuleOption) string {
	if len(o.Keys) > 0 {
		return o.Name + " with " + strings.Join(o.Keys, ", ")
	}
	return o.Name + "=" + o.Value
}

func satisfies(want manifest.ModuleOption, value string) bool {
	if len(want.Keys) == 0 {
		return sameValue(strings.Trim(want.Value, `"`), value)
	}
	return !slices.ContainsFunc(want.Keys, func(pair string) bool {
		key, promised, _ := strings.Cut(pair, "=")
		return !sameValue(promised, registryKey(value, key))
	})
}

// registryKey reads a list such as NVreg_RegistryDwords as the driver does.
func registryKey(list, key string) (value string) {
	for pair := range strings.SplitSeq(strings.Join(strings.Fields(list), ""), ";") {
		if name, v, ok := strings.Cut(pair, "="); ok && name == key {
			value = v
		}
	}
	return value
}

// sameValue allows for the kernel's spellings of a number and of a truth value.
func sameValue(a, b string) bool {
	number := func(s string) (int64, bool) {
		n, err := strconv.ParseInt(cmp.Or(map[string]string{"Y": "1", "N": "0"}[strings.ToUpper(s)], s), 0, 64)
		return n, err == nil
	}
	x, xOK := number(a)
	y, yOK := number(b)
	return a == b || xOK && yOK && x == y
}

func (s *system) checkBlacklist() []report.Check {
	return each(s.expect.Blacklist, func(name string) report.Check {
		id, why := report.CheckBlacklist+"/"+name, cause.ModuleNotBlacklisted
		if name == "nouveau" || kmod.Normal(name) == "nova_core" {
			why = cause.GPUBoundToOtherDriver
		}
		config, err := s.modprobe()
		if err != nil {
			return unknown(id, err)
		}
		// Where nobody promised it, a driver that has won the race for the GPU this time is only at risk.
		matters := s.promised || !s.loaded(nvidia)
		if modeset, _ := kmod.Lookup(config.Options(name), "modeset"); !s.promised && name == "nouveau" && modeset == "0" {
			return pass(id, "with modeset=0 it loads and binds nothing")
		}
		if !keptOut(config, name) {
			return failIf(matters, why.Fail(id, "nothing in modprobe.d or on the kernel's command line blacklists %s", name))
		}
		if s.loaded(name) {
			return failIf(matters, why.Fail(id, "%s is blacklisted and is loaded all the same", name))
		}
		if s.softwareUntouched() {
			return pass(id, "blacklisted and not loaded, and the initramfs is the one that was inspected")
		}
		earlyConfig, held, err := s.early()
		if err != nil {
			return unknown(id, err)
		}
		if _, ok := held[kmod.Normal(name)]; ok && !keptOut(earlyConfig, name) {
			return failIf(matters, why.Fail(id, "%s holds %s without its blacklist", s.initramfsPath(), name))
		}
		return pass(id, "blacklisted, and the initramfs cannot load it either")
	})
}

// keptOut accepts a blacklist, or a rule that runs something such as /bin/false in place of the module.
func keptOut(config *kmod.Config, name string) bool {
	load := config.Load(kmod.Index{kmod.Normal(name): {}}, name)
	_, loads := load.Options(name)
	return config.Blacklisted(name) || !loads && !load.Opaque
}
