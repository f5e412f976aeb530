package check

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/blame"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
)

// dkmsSettings reads the settings of one package as DKMS does, and prints those that decide about a new kernel.
const dkmsSettings = `root=$1 PACKAGE_NAME=$2 PACKAGE_VERSION=$3 kernelver=$4 dkms_tree=/var/lib/dkms install_tree=/lib/modules
kernel_source_dir=$root/lib/modules/$4/build arch=$(uname -m)
for f in "$root"/etc/dkms/framework.conf "$root"/etc/dkms/framework.conf.d/*.conf "$5" "$root/etc/dkms/$2.conf" "$root/etc/dkms/$2-$3.conf"; do
	[[ ! -r $f ]] || . "$f" >/dev/null 2>&1
done
takes=yes; [[ ! $6 || ! $BUILD_EXCLUSIVE_KERNEL || $6 =~ $BUILD_EXCLUSIVE_KERNEL || ! $4 =~ $BUILD_EXCLUSIVE_KERNEL ]] || takes=no
printf '%s\0' "$dkms_tree" "${AUTOINSTALL-unset}" "$takes" "${PATCH[@]}"`

var thirdNumber = regexp.MustCompile(`^(\d+\.\d+\.)(\d+)`)

// checkNextBuild has bash work out what DKMS would do for the next stable kernel, since its settings are scripts.
func (s *system) checkNextBuild(ctx context.Context) []report.Check {
	const id = "next-kernel/settings"
	versions := s.dkmsVersions()
	if !s.promised || len(versions) == 0 {
		return nil
	}
	// Ubuntu and EL keep the third number at 0, and count after it.
	next := ""
	if m := thirdNumber.FindStringSubmatch(s.kernel); m != nil && m[2] != "0" {
		n, _ := strconv.Atoi(m[2]) // the pattern has let only digits through
		next = fmt.Sprint(m[1], n+1, s.kernel[len(m[0]):])
	}
	var findings []report.Check
	for _, dir := range versions {
		name := path.Base(path.Dir(dir))
		source, _ := s.root.Resolve(dir + "/source")
		conf, _ := s.root.HostPath(source + "/dkms.conf")
		output, err := command(ctx, "bash", "-c", dkmsSettings, "bash", strings.TrimSuffix(string(s.root), "/"), name, path.Base(dir), s.kernel, conf, next)
		values := strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
		if err != nil || len(values) < 3 {
			findings = append(findings, skip(id+"/"+name, "unknown: its settings end the shell: %v", err))
			continue
		}
		flaw := func(why cause.Cause, setting, format string, args ...any) {
			findings = append(findings, failIf(s.onTrial(), why.Fail(id+"/"+name, "%s%s", fmt.Sprintf(format, args...), s.blame.Find(blame.Clue{Line: setting}))))
		}
		switch tree, automatic, takes := values[0], values[1], values[2]; {
		case !s.root.Exists(path.Join(tree, name, path.Base(dir))):
			flaw(cause.KernelHookDisabled, "dkms_tree", "DKMS looks for its packages in %s, which has no %s", tree, name)
		case automatic == "unset":
			// The package came that way, so the image is as its stack meant it.
			findings = append(findings, cause.KernelHookDisabled.Warn(id+"/"+name, "%s/dkms.conf does not set AUTOINSTALL, so a new kernel gets no %s", source, name))
		case !strings.HasPrefix(strings.ToLower(automatic), "y"):
			flaw(cause.KernelHookDisabled, "AUTOINSTALL", "AUTOINSTALL is %q after %s/dkms.conf, so a new kernel gets no %s", automatic, source, name)
		case takes == "no":
			flaw(cause.KernelHookDisabled, "BUILD_EXCLUSIVE_KERNEL", "BUILD_EXCLUSIVE_KERNEL, after %s/dkms.conf, leaves out %s", source, next)
		}
		for _, patch := range values[3:] {
			if file := source + "/patches/" + patch; patch != "" && !s.root.Exists(file) && !s.root.Exists("/etc/dkms/"+name+"/patches/"+patch) {
				flaw(cause.DKMSSourceMissing, "", "DKMS needs %s, which is gone", file)
			}
		}
	}
	return orPass(findings, id, "DKMS would build each of its %d packages for a new kernel", len(versions))
}

// checkNextArguments has the shell work out the arguments that GRUB's next menu would get, as grub-mkconfig does.
func (s *system) checkNextArguments(ctx context.Context) []report.Check {
	const id = "next-kernel/arguments"
	files := s.root.Glob("/etc/default/grub", "/etc/default/grub.d/*.cfg")
	if !s.promised || len(s.expect.KernelArgs) == 0 || len(files) == 0 {
		return nil
	}
	for i, file := range files {
		files[i], _ = s.root.HostPath(file)
	}
	const script = `for f; do [ ! -r "$f" ] || . "$f" >/dev/null; done; printf '%s ' "$GRUB_CMDLINE_LINUX" "$GRUB_CMDLINE_LINUX_DEFAULT"`
	args, err := command(ctx, "sh", append([]string{"-c", script, "sh"}, files...)...)
	clue := blame.Clue{Path: `^/etc/default/grub`}
	if err != nil {
		return one(failIf(s.onTrial(), cause.BootLoaderBroken.Fail(id, "GRUB's settings cannot be read, so the next kernel gets no menu: %v%s", err, s.blame.Find(clue))))
	}
	if missing := s.missingArgs(args); len(missing) > 0 {
		return one(failIf(s.onTrial(), cause.KernelArgumentMissing.Fail(id, "the next kernel's command line would lack %s: %s%s", some(missing), args, s.blame.Find(clue))))
	}
	if c := s.keptOutBy(id, args); c.Status == report.Fail {
		c.Evidence += s.blame.Find(clue)
		return one(failIf(s.onTrial(), c))
	}
	return one(pass(id, "the next kernel gets the promised arguments"))
}

var onlySigned = regexp.MustCompile(`(^| )(module\.sig_enforce(=[1yY])?|lockdown=(integrity|confidentiality))( |$)`)

// keptOutBy fails if a command line would keep a promised module from loading.
func (s *system) keptOutBy(id, args string) report.Check {
	config := kmod.ParseConfig(nil, args)
	index, _ := s.index()
	for _, want := range s.expect.Modules {
		entry := index[fileName(want)]
		for _, file := range append([]string{entry.Path}, entry.Needs...) {
			if name := kmod.NameOf(file); config.Forbidden(name) || name == "mlx5_core" && config.Blacklisted(name) {
				return cause.ModuleBlocked.Fail(id, "the next kernel would not load %s: %s", name, args)
			}
		}
		if !onlySigned.MatchString(args) {
			continue
		}
		if m := s.installed(want.Name); m != nil && !m.Signed {
			return cause.SecureBootRejectsModule.Fail(id, "the next kernel would take only signed modules, and %s is not signed: %s", want.Name, args)
		}
	}
	return report.Check{}
}
