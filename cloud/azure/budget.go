package azure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

// ErrSpent means that a budget's time is used up.
var ErrSpent = errors.New("the GPU minutes are used up")

// Budget bounds the GPU VMs of all the processes on this host that use its name.
type Budget struct {
	Name string
	VMs  int
	// Time is summed over the VMs.
	Time time.Duration
}

// Lease lets some VMs run for a while.
type Lease struct {
	Time time.Duration

	dir   string
	vms   int
	began time.Time
	seats []func()
}

// account is paid in advance, so that a process that is killed has been charged.
type account struct {
	Schema int           `json:"schema"`
	Spent  time.Duration `json:"spent_nanoseconds"`
}

func (c *Client) budgetDir(b Budget) string {
	return filepath.Join(c.stateDir, "budgets", "of-"+url.PathEscape(b.Name))
}

// Shared reports whether the budget has been drawn on, so that its VMs may be using quota now or a moment ago.
func (c *Client) Shared(b Budget) bool {
	_, err := os.Stat(c.budgetDir(b))
	return err == nil
}

// Lease waits until that many VMs may run, for want or for what is left. The caller must Return it.
func (c *Client) Lease(ctx context.Context, b Budget, vms int, want time.Duration) (*Lease, error) {
	l := &Lease{dir: c.budgetDir(b), vms: vms}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		err := l.book(ctx, func(a *account) error {
			others := l.takeSeats(b.VMs)
			left := (b.Time - a.Spent) / time.Duration(vms)
			switch {
			// Those who run now will give back what they do not use.
			case len(l.seats) < vms || left < want && others:
			case left < min(want, time.Minute):
				return exit.With(exit.Incomplete, fmt.Errorf("%w: all %.0f of them\nRaise max_gpu_minutes.", ErrSpent, b.Time.Minutes()))
			default:
				l.Time, l.began = min(want, left), time.Now()
				a.Spent += l.Time * time.Duration(vms)
				return nil
			}
			l.leaveSeats()
			return nil
		})
		if err != nil {
			l.leaveSeats()
			return nil, err
		}
		if l.Time > 0 {
			return l, nil
		}
		if first {
			c.say("Waiting for other GPU VMs to end, to stay within max_gpu_vms and max_gpu_minutes")
		}
		if err := pause(ctx, c.poll); err != nil {
			return nil, err
		}
	}
}

// takeSeats takes as many as the lease needs, if it can, and reports whether others hold any.
func (l *Lease) takeSeats(all int) (others bool) {
	for seat := range all {
		switch leave, err := filelock.Try(filepath.Join(l.dir, fmt.Sprint("seat", seat))); {
		case err != nil:
			others = true
		case len(l.seats) < l.vms:
			l.seats = append(l.seats, leave)
		default:
			leave()
		}
	}
	return others
}

func (l *Lease) leaveSeats() {
	for _, leave := range l.seats {
		leave()
	}
	l.seats = nil
}

// Return charges the time that really passed. Call it when the VMs are gone.
func (l *Lease) Return() error {
	defer l.leaveSeats()
	return l.book(context.Background(), func(a *account) error {
		a.Spent += (time.Since(l.began) - l.Time) * time.Duration(l.vms)
		return nil
	})
}

func (l *Lease) book(ctx context.Context, change func(*account) error) error {
	unlock, err := filelock.Acquire(ctx, filepath.Join(l.dir, "lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	path, a := filepath.Join(l.dir, "account.json"), account{Schema: 1}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	before := a
	if err := change(&a); err != nil || a == before {
		return err
	}
	if data, err = json.Marshal(a); err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}
