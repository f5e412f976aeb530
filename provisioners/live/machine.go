package live

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/progress"
	"github.com/hpcimage/packer-plugin-hpc/internal/shell"
)

// Connection runs shell commands as the login user, and connects again when it has to.
type Connection interface {
	// Run fails only if the command could not be sent, or the context has ended. A dropped connection may give any status.
	Run(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (status int, err error)
}

// Machine runs commands as root through a connection, one at a time.
// A command outlives its connection, and is never run twice within a boot.
type Machine struct {
	Connection Connection
	// Patience is how long the machine may be out of reach.
	Patience time.Duration
	Progress *progress.Reporter
}

// jobScript runs the command that follows the job's name and the size of its input, unless an earlier connection has
// started it. Either way it waits for the end, and reports. The input comes before the lock, which a dead connection must not keep.
const jobScript = `export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
[ ! -t 1 ] || { echo "the connection has a terminal, which damages files: set ssh_pty = false"; exit 1; }
jobs=/run/hpcimage; job=$jobs/$0; size=$1; shift
umask 077; cd /
exec 8</dev/null
if [ "$size" != 0 ]; then
	input=$(mktemp /var/tmp/hpcimage.XXXXXX)
	exec 7>"$input" 8<"$input"
	rm "$input"
	head -c "$size" >&7
	[ "$(stat -L -c %s /proc/self/fd/8)" = "$size" ] || exit 0
fi
[ -d $jobs ] || mkdir $jobs
exec 9>$jobs/lock
flock 9
if mkdir "$job" 2>/dev/null; then
	rm -f $jobs/*/out $jobs/*/err
	umask 022
	setsid -w sh -c '"$@" >"$0/out" 2>"$0/err" 9>&-; echo $? >"$0/status"' "$job" "$@" <&8 7>&- 8<&- >/dev/null 2>&1
fi
exec 9>&-
cat "$job/out"
cat "$job/err" >&2
read -r status <"$job/status"
echo "$0 $status $(wc -c <"$job/out")" >&2`

// pause lies between two tries to reach the machine.
var pause = 2 * time.Second

// errDropped means that it is not known how far the command has come.
var errDropped = errors.New("the connection dropped")

// Run implements the provisioners' Machine.
func (m Machine) Run(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) error {
	input, size, err := spool(stdin)
	if err != nil {
		return exit.With(exit.Host, err)
	}
	defer input.Close()
	name := "job-" + rand.Text()
	command := `$([ "$(id -u)" = 0 ] || echo sudo -n) ` + shell.Join(append([]string{"sh", "-ec", jobScript, name, fmt.Sprint(size)}, argv...)...)
	for lost := (time.Time{}); ; {
		start := time.Now()
		err := m.try(ctx, name, command, io.NewSectionReader(input, 0, size), stdout, stderr)
		if !errors.Is(err, errDropped) {
			return err
		}
		// A try that connected and lasted has had the machine for a while, so this is a new drop.
		if lost.IsZero() || errors.Unwrap(err) == nil && time.Since(start) > time.Minute {
			lost = time.Now()
			m.Progress.Say("The connection dropped. The command goes on, and is awaited on a new one")
		}
		if time.Since(lost) > m.Patience {
			return exit.With(exit.Host, fmt.Errorf("the machine has been out of reach for %s: %w\nIf it is only slow, raise reconnect_timeout.", m.Patience, err))
		}
		if err := wait(ctx); err != nil {
			return err
		}
	}
}

func (m Machine) try(ctx context.Context, name, command string, stdin io.Reader, stdout, stderr io.Writer) error {
	var out, complaints bytes.Buffer
	status, err := m.Connection.Run(ctx, command, stdin, &out, &complaints)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("connecting again: %w", errors.Join(errDropped, err))
	}
	// Packer reports some broken connections as a success, so only the job's last line counts.
	report := regexp.MustCompile(name + ` (\d+) (\d+)\n`).FindStringSubmatch(complaints.String())
	const killed = 128
	switch {
	case report == nil && status > 0 && status < killed:
		return exit.With(exit.Host, fmt.Errorf("no command can be run as root: %s\nThe login user needs sudo without a password, and the machine util-linux.",
			strings.TrimSpace(out.String()+complaints.String())))
	case report == nil || report[2] != strconv.Itoa(out.Len()):
		return errDropped
	}
	_, outErr := stdout.Write(out.Bytes())
	_, err = io.WriteString(stderr, strings.Replace(complaints.String(), report[0], "", 1))
	if report[1] != "0" {
		err = fmt.Errorf("exit status %s", report[1])
	}
	return errors.Join(outErr, err)
}

// spool keeps a command's input in a file with no name, since it may have to be sent again.
func spool(stdin io.Reader) (file *os.File, size int64, err error) {
	if file, err = os.CreateTemp("", "hpcimage-input-"); err != nil {
		return nil, 0, err
	}
	if err = os.Remove(file.Name()); err == nil && stdin != nil {
		size, err = io.Copy(file, stdin)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}

func wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
