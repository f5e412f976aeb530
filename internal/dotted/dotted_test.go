package dotted

import "testing"

func TestMatchTakesWholeLeadingFields(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"6.12.3-1", "6.12"}: true, {"6.12.3", "6.1"}: false, {"1:4.6.0-1", "4.6"}: true, {"1:4.6.0-1", "1"}: false,
		{"2.22.3+cuda12", "2.22.3"}: true, {"550", "550.54"}: false, {"anything", ""}: true,
	} {
		if Match(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func TestCompareIsNumeric(t *testing.T) {
	for pair, want := range map[[2]string]int{
		{"6.9", "6.12"}: -1, {"580.105.08", "580.105.7"}: 1, {"550", "550.54"}: 0, {"2:1.0", "1:2.0"}: -1, {"99999999999999999999", "9"}: 1,
		{"1.8.0", "1.14"}: -1, {"2.22.3", "2.22.4-1+cuda12"}: -1, {"", "3.4.5"}: 0,
	} {
		if got := Compare(pair[0], pair[1]); got != want || Compare(pair[1], pair[0]) != -want {
			t.Errorf("%q: got %d, want %d", pair, got, want)
		}
	}
}

func FuzzVersions(f *testing.F) {
	f.Add("1:2.22.3-1+cuda12.4", "2.022")
	f.Fuzz(func(t *testing.T, a, b string) {
		if Of(Of(a)) != Of(a) || Compare(a, Of(a)) != 0 || Compare(a, b) != -Compare(b, a) || !Match(Of(a)+"-1", Of(a)) {
			t.Errorf("%q has the fields %q, and is %d to %q", a, Of(a), Compare(a, b), b)
		}
	})
}

func TestOrder(t *testing.T) {
	rising := []string{"", "6.8", "6.8.0-9-generic", "6.8.0-10-generic", "6.08.1", "550", "550.54", "99999999999999999999"}
	for i, a := range rising {
		for j, b := range rising {
			if got := Order(a, b); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("Order(%q, %q) is %d", a, b, got)
			}
		}
	}
}
