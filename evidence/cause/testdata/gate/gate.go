package gate

type finding struct{ id, cause string }

var listed = []finding{{"boot", "by-place"}, {id: "boot", cause: "as-field"}}

func fail(id, cause string) finding { return finding{id, cause} }

func run() {
	note := func(cause, text string) {}
	if fail("boot", "as-argument").cause == "in-comparison" {
		note("in-closure", "no-cause")
	}
}
