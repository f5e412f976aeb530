// Package progress tells the user what long work is doing, on Packer's UI or a terminal: one line for each step, with its time.
package progress

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// A step gives its first sign of life after firstSign. The pauses then double, so that a long one does not fill the screen.
const (
	firstSign    = 45 * time.Second
	longestPause = 2 * time.Minute
)

// Reporter shows one step at a time. A nil Reporter shows nothing.
type Reporter struct {
	// Show takes the lines for the user.
	Show func(string)
	// Trace, if set, is told at once of each step and activity that begins.
	Trace func(string)

	mutex sync.Mutex
	step  step
	// cached names the steps that have yet to get their common line.
	cached []string
}

// step is what the work has told of itself.
type step struct {
	activity, reason string
	cached           bool
}

// Say shows a line that the user should read, however quick the step is.
func (r *Reporter) Say(line string) { r.locked(func() { r.show(line) }) }

// Doing names what the step is busy with. It is shown only if the step lasts.
func (r *Reporter) Doing(activity string) {
	r.locked(func() {
		r.flush()
		r.trace(activity)
		r.step.activity = activity
	})
}

// Because says in the step's line why the step is needed.
func (r *Reporter) Because(reason string) { r.locked(func() { r.step.reason = reason }) }

// Cached says that the step had nothing to do. Such steps in a row share one line.
func (r *Reporter) Cached(name string) {
	r.locked(func() { r.step.cached, r.cached = true, append(r.cached, name) })
}

// Flush shows the line of the last cached steps, for when nothing else may follow.
func (r *Reporter) Flush() { r.locked(r.flush) }

// Step does the work, and then shows its title and its time. Steps do not nest.
func (r *Reporter) Step(title string, work func() error) error {
	r.locked(func() {
		r.trace(title)
		r.step = step{}
	})
	start, stop := time.Now(), Signs(r.Say, title, func() (activity string) {
		r.locked(func() { activity = r.step.activity })
		return activity
	})
	err := work()
	stop()
	r.locked(func() {
		switch {
		case err != nil:
			r.show(line(title, "stopped after "+since(start), r.step.activity))
		case !r.step.cached:
			r.show(line(title, since(start), r.step.reason))
		}
	})
	return err
}

// Signs gives signs of life until stop is called. detail, if not nil, says what the work is busy with.
func Signs(say func(string), title string, detail func() string) (stop func()) {
	start, done := time.Now(), make(chan struct{})
	var signs sync.WaitGroup
	signs.Go(func() {
		for pause := firstSign; ; pause = min(2*pause, longestPause) {
			select {
			case <-done:
				return
			case <-time.After(pause):
				activity := ""
				if detail != nil {
					activity = fmt.Sprintf("%.100s", detail())
				}
				say(line(title, since(start)+" so far", activity))
			}
		}
	})
	return func() { close(done); signs.Wait() }
}

// Begin is Step for work that has no reporter and may overlap other work. end shows its title and its time.
func Begin(say func(string), title string, detail func() string) (end func()) {
	start, stop := time.Now(), Signs(say, title, detail)
	return func() { stop(); say(line(title, since(start), "")) }
}

func (r *Reporter) locked(do func()) {
	if r != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		do()
	}
}

func (r *Reporter) show(line string) {
	r.flush()
	r.Show(line)
}

func (r *Reporter) flush() {
	if r.cached != nil {
		r.Show("From the cache: " + strings.Join(r.cached, ", "))
		r.cached = nil
	}
}

func (r *Reporter) trace(text string) {
	if r.Trace != nil && text != "" {
		r.Trace(text)
	}
}

func line(title, took, detail string) string {
	if detail == "" {
		return fmt.Sprintf("%s (%s)", title, took)
	}
	return fmt.Sprintf("%s (%s): %s", title, took, detail)
}

func since(start time.Time) string {
	took := time.Since(start)
	if took < time.Second {
		return fmt.Sprintf("%.1fs", took.Seconds())
	}
	return took.Round(time.Second).String()
}

// Count gives "1 package" or "2 packages", for a noun whose plural takes an s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
