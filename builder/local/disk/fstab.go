package disk

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mount is a line of an fstab.
type mount struct {
	// line counts from 0.
	line                int
	source, point, kind string
	options             []string
}

func parseFstab(lines []string) (mounts []mount) {
	for i, line := range lines {
		fields := strings.Fields(line)
		if len(fields) < 2 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		fields = append(fields, "", "")
		mounts = append(mounts, mount{i, unescape(fields[0]), path.Clean(unescape(fields[1])), fields[2], strings.Split(fields[3], ",")})
	}
	return mounts
}

var escape = regexp.MustCompile(`\\[0-3][0-7]{2}|\\x[0-9a-fA-F]{2}`)

// unescape undoes fstab's \040 and udev's \x20.
func unescape(s string) string {
	return escape.ReplaceAllStringFunc(s, func(code string) string {
		// The pattern lets nothing else through.
		text, _ := strconv.Unquote(`"` + code + `"`)
		return text
	})
}

var fstabEscaper = strings.NewReplacer(`\`, `\134`, " ", `\040`, "\t", `\011`, "\n", `\012`)

func (m mount) has(options ...string) bool {
	return slices.ContainsFunc(m.options, func(option string) bool { return slices.Contains(options, option) })
}

var (
	bySomething = regexp.MustCompile(`^/dev/disk/by-((?:part)?(?:uuid|label))/(.*)`)
	tagged      = regexp.MustCompile(`^((?:PART)?(?:UUID|LABEL))=["']?(.*?)["']?$`)
	firstDisk   = regexp.MustCompile(`^/dev/(?:(?:s|v|h|xv)da|(?:nvme0n1|mmcblk0)p)(\d+)$`)
)

// onDevice is false for a file system in memory or on the network, a swap file, and a bind mount.
func (m mount) onDevice() bool {
	return tagged.MatchString(m.source) || strings.HasPrefix(m.source, "/dev/") && !m.has("bind", "rbind")
}

// names reports whether the line is about this volume.
func (m mount) names(v *volume) bool {
	if found := firstDisk.FindStringSubmatch(m.source); found != nil {
		// The name can as well be that of another disk, on which the partition holds something else.
		return found[1] == strconv.Itoa(v.partition) && (m.kind == v.kind || !m.optional())
	}
	source := m.source
	for _, form := range []*regexp.Regexp{bySomething, tagged} {
		if found := form.FindStringSubmatch(m.source); found != nil {
			tag, value := strings.ToUpper(found[1]), found[2]
			if strings.HasSuffix(tag, "UUID") {
				value = strings.ToLower(value)
			}
			source = tag + "=" + value
		}
	}
	return slices.Contains(v.sources, source)
}

// optional reports whether the system starts without it.
func (m mount) optional() bool { return m.has("nofail", "noauto", "_netdev", "x-systemd.automount") }

// restrictions are the options that guard what is under a mount point, and that a bind mount can have too.
func (m mount) restrictions() []string {
	return slices.DeleteFunc([]string{"ro", "nodev", "nosuid", "noexec"}, func(option string) bool { return !m.has(option) })
}
