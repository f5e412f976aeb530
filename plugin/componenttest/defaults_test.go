package componenttest

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

// recorder keeps the failures of a test.
type recorder struct {
	testing.TB
	failures string
	end      func()
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures += fmt.Sprintf(format+"\n", args...)
}
func (r *recorder) Cleanup(end func()) { r.end = end }

func TestADefaultThatIsUntestedOrUntrueFails(t *testing.T) {
	const page = "# Publishing to a folder\n\n| Attribute | Default | Meaning |\n|---|---|---|\n| `keep` | 2 | How many. |\n| `folder` | required | Where. |\n"
	for _, c := range []struct {
		more, says string
		got        int
		want       string
	}{
		{"", "2", 2, ""},
		{"", "2", 0, "is 0 by default"},
		{"", "3", 2, "does not say"},
		{"| `level` | `gpu` | Which. |\n", "2", 2, "level has no case"},
		{"\n| Attribute | Meaning |\n|---|---|\n| `wait` | `5s`. How long. |\n", "2", 2, "wait has no case"},
		{"\n## More\n\n| Attribute | Meaning |\n", "2", 2, "name its components"},
	} {
		r := &recorder{TB: t}
		documentedIn(r, fstest.MapFS{"publish.md": {Data: []byte(page + c.more)}}, "hpc-publish").Want("keep", c.says, c.got, 2)
		if r.end(); !strings.Contains(r.failures, c.want) || c.want == "" && r.failures != "" {
			t.Errorf("want %q, got %q", c.want, r.failures)
		}
	}
}
