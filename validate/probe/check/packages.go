package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/dotted"
)

// packages is what the package manager has installed.
type packages struct {
	// format is "deb" or "rpm".
	format string
	// versions holds whole versions, with the newest last.
	versions map[string][]string
	// sources names what each of dpkg's packages was built from, where that has another name.
	sources map[string]string
	// holds are patterns for the names that updates leave alone.
	holds []string
	err   error
}

// find gives the newest version of the first of the names that is installed: whole, and its upstream part.
func (p packages) find(names ...string) (name, whole string, v version) {
	for _, name := range names {
		if all := p.versions[name]; all != nil {
			whole = all[len(all)-1]
			return name, whole, version(dotted.Of(whole))
		}
	}
	return "", "", ""
}

func (p packages) has(name string) bool { return p.versions[name] != nil }

func (p packages) held(name string) bool {
	return slices.ContainsFunc(p.holds, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

func (p packages) add(name, whole string) {
	if whole = withoutZeroEpoch(whole); !slices.Contains(p.versions[name], whole) {
		p.versions[name] = append(p.versions[name], whole)
		slices.SortFunc(p.versions[name], dotted.Order)
	}
}

func withoutZeroEpoch(whole string) string { return strings.TrimPrefix(whole, "0:") }

func (s *system) readPackages(ctx context.Context) packages {
	if database := s.root.Value("/var/lib/dpkg/status"); database != "" {
		return parseDpkg(database)
	}
	p := packages{format: "rpm", versions: map[string][]string{}, holds: s.dnfHolds()}
	var list string
	list, p.err = s.queryRPM(ctx, `package %{NAME} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n`)
	for line := range strings.Lines(list) {
		// rpm keeps the keys that it trusts as packages.
		if f := strings.Fields(line); len(f) == 3 && f[0] == "package" && f[1] != "gpg-pubkey" {
			p.add(f[1], f[2])
		}
	}
	return p
}

func parseDpkg(database string) packages {
	p := packages{format: "deb", versions: map[string][]string{}, sources: map[string]string{}}
	for stanza := range strings.SplitSeq(database, "\n\n") {
		if name, status := field(stanza, "Package"), field(stanza, "Status"); strings.HasSuffix(status, " installed") {
			p.add(name, field(stanza, "Version"))
			p.sources[name], _, _ = strings.Cut(field(stanza, "Source"), " ")
			if strings.HasPrefix(status, "hold ") {
				p.holds = append(p.holds, name)
			}
		}
	}
	return p
}

func (s *system) rpmDatabase() []string {
	if files := s.root.Glob("/usr/lib/sysimage/rpm/rpmdb.sqlite*"); len(files) > 0 {
		return files
	}
	return s.root.Glob("/var/lib/rpm/rpmdb.sqlite*", "/var/lib/rpm/Packages")
}

// queryRPM has this machine's rpm read a copy of the database, because even a query writes beside the file.
func (s *system) queryRPM(ctx context.Context, format string) (string, error) {
	files := s.rpmDatabase()
	if len(files) == 0 {
		return "", errors.New("there is no database of dpkg or rpm")
	}
	dir, err := os.MkdirTemp("", "hpcprobe-rpm-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	for _, file := range files {
		if err := s.copyOut(file, path.Join(dir, path.Base(file))); err != nil {
			return "", fmt.Errorf("copying rpm's database: %w", err)
		}
	}
	return command(ctx, "rpm", "--dbpath", dir, "--query", "--all", "--nodigest", "--nosignature", "--queryformat", format)
}

func (s *system) copyOut(file, to string) error {
	in, err := s.root.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

var versionLock = regexp.MustCompile(`^([^!\s]+)-\d+:`)

// dnfHolds reads dnf's two ways to hold a package: an exclusion, and the versionlock plugin's list.
func (s *system) dnfHolds() []string {
	var holds []string
	texts, _ := s.root.Texts("/etc/dnf/dnf.conf", "/etc/dnf/plugins/versionlock.list")
	for _, line := range linesWith(texts, "") {
		if key, list, _ := strings.Cut(line, "="); slices.Contains([]string{"exclude", "excludepkgs"}, strings.TrimSpace(key)) {
			holds = append(holds, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
		} else if m := versionLock.FindStringSubmatch(line); m != nil {
			holds = append(holds, m[1])
		}
	}
	return holds
}

// field reads a "Name: value" line, the format of dpkg's database and of much of /proc.
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, name); ok && strings.HasPrefix(rest, ":") {
			return strings.TrimSpace(rest[1:])
		}
	}
	return ""
}
