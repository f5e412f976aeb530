package cause

import "github.com/hpcimage/packer-plugin-hpc/evidence/report"

var known = map[string]Cause{}

// Named looks a cause up in the register.
func Named(slug string) (Cause, bool) {
	c, ok := known[slug]
	return c, ok
}

// section is a file of the register, and a table of docs/causes.md.
type section struct {
	title, intro string
	slugs        []string
}

func (s *section) ofImage(slug, shownBy, summary, fix string) Cause {
	s.slugs = append(s.slugs, slug)
	return Cause{Slug: slug, Fault: report.Image, Summary: summary, Fix: fix, shownBy: shownBy}.register()
}

func (s *section) ofHost(slug, shownBy, summary, fix string) Cause {
	return s.ofImage(slug, shownBy, summary, fix).By(report.Host).register()
}

func (c Cause) toldBy(command string) Cause {
	c.Next = command
	return c.register()
}

func (c Cause) onEitherSide() Cause {
	c.eitherSide = true
	return c.register()
}

func (c Cause) register() Cause {
	known[c.Slug] = c
	return c
}
