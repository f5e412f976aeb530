//go:build headers && moreheaders

package transfer

import (
	"slices"
	"testing"
)

func TestHeadersOfGDRCopyAndHIP(t *testing.T) {
	for _, header := range []string{"gdrapi.h", "hip/hip_runtime_api.h"} {
		if _, err := compile(t, "#if !__has_include(<"+header+">)\n#error\n#endif\n"); err != nil {
			t.Fatalf("%s is not installed: install it, or name its folder in C_INCLUDE_PATH", header)
		}
	}
	for _, m := range mirrors {
		if slices.Contains(byHand, m.pkg) {
			t.Run(m.pkg, m.compare)
		}
	}
	comparePrototypes(t, "gdrapi", "hip")
}
