package provisioners

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/repotest"
)

// demo is a source of two modules for the real DKMS and compiler, with no kernel behind them. One compiles only with a patch.
const demo = `
file "/usr/src/demo-1.7/dkms.conf" {
  content = <<-EOT
    PACKAGE_NAME=demo
    PACKAGE_VERSION=1.7
    MAKE[0]="make"
    CLEAN=true
    BUILT_MODULE_NAME=(unwanted demo)
    DEST_MODULE_LOCATION=(/updates /updates)
  EOT
}
file "/usr/src/demo-1.7/Makefile" { content = "all:\n\t@seq 900\n\t-gcc -c -DWORD='\"$(WORD)\"' -o demo.ko demo.c\n\t@seq 900\n\ttest -e demo.ko\n" }
file "/usr/src/demo-1.7/demo.c" { content = "char word[] = WORD;\nint broken = ;\n" }
dkms "demo" {
  version = %q
  skip    = ["unwanted"]
  make    = { WORD = %q }
}
dkms_patch "demo" "mend" {
  diff = "--- a/demo.c\n+++ b/demo.c\n@@ -1,2 +1 @@\n char word[] = WORD;\n-int broken = ;\n"
  if_kernel {
    file     = "pci.h"
    contains = %q
  }
  if_source {
    file     = "demo.c"
    contains = "int broken"
  }
}`

func TestDKMSShowsTheFirstErrorTakesAPatchAndBuildsAgainOnlyForAChange(t *testing.T) {
	t.Parallel()
	repotest.Need(t, "gcc", "make", "patch", "/usr/sbin/dkms")
	for _, version := range []string{"1.7", ""} {
		t.Run("version "+version, func(t *testing.T) {
			b := newBench(t, "apt")
			b.Sh(t, `mkdir -p /lib/modules/6.1.0-9/build/include; cd /lib/modules/6.1.0-9/build; echo "it's new" >pci.h; touch .config`)
			prepare := func(word, needs string) map[string]string {
				return map[string]string{"demo": fmt.Sprintf(demo, version, word, needs)}
			}
			p, pinned := b.prepare(prepare("first", "not there"))
			_, err := p.Converge(t.Context(), pinned)
			wantError(t, err, "recipe demo: demo 1.7 does not build for kernel 6.1.0-9", "demo.c:2:14: error: expected expression", "int broken = ;", "dkms_patch")
			if err != nil && strings.Contains(err.Error(), "899") {
				t.Errorf("the error drowns in the log:\n%v", err)
			}

			const built = `cd /lib/modules/6.1.0-9/updates; find . -type f -printf '%f '; grep -rahoE 'first|second' .`
			b.converge(b.prepare(prepare("first", "it's new")))
			equal(t, "the modules", b.Sh(t, built), "demo.ko first\n")
			equal(t, "after a change", b.converge(b.prepare(prepare("second", "it's new"))), "demo, demo's modules")
			equal(t, "the modules", b.Sh(t, built), "demo.ko second\n")
			b.converge(b.prepare(nil))
			equal(t, "what is left", b.Sh(t, "dkms status 2>/dev/null; find /lib/modules/ -name '*.ko'"), "")
		})
	}
}
