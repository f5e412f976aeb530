package kmod_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

const debianRules = "install nvidia modprobe -i nvidia-current $CMDLINE_OPTS\n" +
	"install nvidia-uvm modprobe nvidia ; modprobe -i nvidia-current-uvm $CMDLINE_OPTS\n"

// The real modprobe is asked what it would do, and the real shell runs each install rule, with a modprobe that only asks again.
const dryModprobe = `#!/bin/sh
"$REAL" -d "$TREE" -S 1.0 -C "$TREE/etc/modprobe.d" -C "$TREE/lib/modprobe.d" -n -v "$@" 2>/dev/null |
while read -r verb rest; do
	if [ "$verb" = install ]; then sh -c "$rest" 2>/dev/null; else echo "$rest"; fi
done
`

func TestLoadAgreesWithModprobe(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"renamed":      {"etc/a.conf": debianRules, "etc/b.conf": "options nvidia A=1 K=\"X=1;\"\noptions nvidia-current B=2 K=\"Y=1;\""},
		"last wins":    {"etc/b.conf": "options nvidia_current K=b", "lib/a.conf": "options nvidia-current K=a A=1", "lib/c.conf": "options nvidia-current K=c"},
		"hidden":       {"etc/a.conf": "options nvidia-current A=1", "lib/a.conf": "options nvidia-current B=1", "etc/z.cfg": "options nvidia-current C=1"},
		"bare ;":       {"etc/a.conf": debianRules + "options nvidia K=X=1;Y=2 B=1"},
		"spaces":       {"etc/a.conf": debianRules + "options nvidia K=\"X=1; Y=2\"\n"},
		"continued":    {"etc/a.conf": "# options nvidia-current C=1\n\toptions\tnvidia-current A=1 \\\n B=2\n"},
		"alias":        {"etc/a.conf": "alias nvidia nvidia-current\noptions nvidia A=1\noptions nvidia-current A=2 B=1"},
		"barred alias": {"etc/a.conf": "alias nvidia nvidia-current\nblacklist nvidia-current"},
		"first rule":   {"etc/0.conf": "install nvidia /bin/true", "etc/a.conf": debianRules},
		"softdep":      {"etc/a.conf": "softdep nvidia-current pre: other post: nvidia-current-uvm\ninstall nvidia-current /bin/false\noptions other A=1"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fixture.New(t)
			tree.Write("/bin/modprobe", dryModprobe)
			tree.Write("/etc/modprobe.d/empty.conf", "")
			tree.Write("/lib/modprobe.d/empty.conf", "")
			for file, content := range files {
				tree.Write("/"+strings.Replace(file, "/", "/modprobe.d/", 1), content+"\n")
			}
			symbol := map[string]uint32{"below": 1}
			for file, m := range map[string]fixture.Module{"nvidia-current": {Exports: symbol}, "nvidia-current-uvm": {Imports: symbol}, "other": {}} {
				m.Info = []string{"license=GPL"}
				tree.Write("/lib/modules/1.0/"+file+".ko", m.Build(t))
			}
			fixture.Run(t, "", "", "depmod", "-b", tree.Dir, "1.0")
			texts, err := rootfs.Root(tree.Dir).DropIns(".conf", rootfs.ConfigDirs("modprobe.d")...)
			tree.Must(err)
			config, index := kmod.ParseConfig(texts, ""), kmod.ParseIndex("/", tree.Read("/lib/modules/1.0/modules.dep"))

			for _, module := range []string{"nvidia", "nvidia-uvm", "nvidia-current", "nvidia_current_uvm"} {
				var got []string
				for _, insert := range config.Load(index, module).Inserts {
					got = append(got, describe(insert.Name, insert.Options))
				}
				if want := realInserts(tree, module); !slices.Equal(got, want) {
					t.Errorf("%s: got %q, and modprobe does %q", module, got, want)
				}
			}
		})
	}
}

func describe(module, options string) string {
	for _, p := range kmod.Params(options) {
		module += fmt.Sprintf(" %s=<%s>", p.Name, p.Value)
	}
	return module
}

func realInserts(tree fixture.Tree, module string) []string {
	cmd := exec.Command(tree.Dir+"/bin/modprobe", module)
	cmd.Env = []string{"PATH=" + tree.Dir + "/bin:" + os.Getenv("PATH"), "TREE=" + tree.Dir, "REAL=" + fixture.Tool(tree.T, "modprobe")}
	out, _ := cmd.Output()
	var inserts []string
	seen := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		file, options, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name := kmod.NameOf(file); !seen[name] {
			seen[name] = true
			inserts = append(inserts, describe(name, options))
		}
	}
	return inserts
}

func TestCommandLine(t *testing.T) {
	config := kmod.ParseConfig([]rootfs.Text{{Content: "options nvidia K=file A=1"}},
		`ro "nvidia.K=a b" modprobe.blacklist=nouveau,nova-core module_blacklist=other`)
	if got, _ := kmod.Lookup(config.Options("nvidia"), "K"); got != "a b" {
		t.Errorf("K is %q", got)
	}
	if !config.Blacklisted("nova_core") || !config.Blacklisted("other") || config.Blacklisted("nvidia") {
		t.Error("the blacklist is wrong")
	}
	if load := config.Load(kmod.Index{"other": {}}, "other"); len(load.Inserts) > 0 {
		t.Error("the kernel's own blacklist lets the module load")
	}
}

func TestRulesThatCannotBeFollowed(t *testing.T) {
	for _, rule := range []string{"install a /usr/sbin/load-a", "install a modprobe a $CMDLINE_OPTS $CMDLINE_OPTS\noptions a X=1"} {
		if !kmod.ParseConfig([]rootfs.Text{{Content: rule}}, "").Load(kmod.Index{"a": {}}, "a").Opaque {
			t.Errorf("%q is taken as understood", rule)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(debianRules+"options nvidia K=\"X=1;\"\nalias nv* nvidia\nsoftdep nvidia-current pre: a post: nvidia\nblacklist a\n", `nvidia.K="a b"`)
	index := kmod.Index{"a": {}, "nvidia_current": {}, "nvidia_current_uvm": {Needs: []string{"nvidia-current.ko"}}}
	f.Fuzz(func(t *testing.T, text, cmdline string) {
		seen := map[string]bool{}
		for _, insert := range kmod.ParseConfig([]rootfs.Text{{Content: text}}, cmdline).Load(index, "nvidia-uvm").Inserts {
			if _, ok := index[insert.Name]; !ok || seen[insert.Name] {
				t.Errorf("%q is unknown or inserted twice", insert.Name)
			}
			seen[insert.Name] = true
		}
	})
}
