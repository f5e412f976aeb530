package child

import (
	"slices"
	"strings"
	"testing"
)

func TestATestGetsOnlyTheLibrariesSettings(t *testing.T) {
	got := settings(parseEnvironment("# NCCL_NET=Socket\n export UCX_TLS='rc'\nAZURE_CLIENT_SECRET=s3cret\nNCCL_DEBUG\n"))
	if !slices.Equal(got, []string{"UCX_TLS=rc"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzEnvironment(f *testing.F) {
	f.Add("# A=b\nexport PATH=\"/bin\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, setting := range parseEnvironment(text) {
			if name, _, _ := strings.Cut(setting, "="); !strings.Contains(text, name+"=") || strings.Contains(setting, "\n") {
				t.Errorf("the file does not set %q", setting)
			}
		}
	})
}
