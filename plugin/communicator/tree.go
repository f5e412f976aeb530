// Package communicator adapts Packer's communicator both ways: a tree becomes one, and one becomes a live machine's connection.
package communicator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/chroot"
)

// communicator passes files through commands in the tree, so that a link in it cannot lead a write onto the host.
type communicator struct {
	tree chroot.Tree
	// build ends the commands, since Packer's RPC passes no cancellation on to Start.
	build context.Context
}

// New returns the tree as Packer's provisioners see it.
func New(build context.Context, t chroot.Tree) packersdk.Communicator {
	return communicator{t, build}
}

func (c communicator) Start(_ context.Context, cmd *packersdk.RemoteCmd) error {
	go func() {
		err := c.tree.Run(c.build, []string{"sh", "-c", cmd.Command}, cmd.Stdin, cmd.Stdout, cmd.Stderr)
		var exited *exec.ExitError
		switch {
		case err == nil:
			cmd.SetExited(0)
		case errors.As(err, &exited) && exited.ExitCode() > 0:
			cmd.SetExited(exited.ExitCode())
		default:
			cmd.SetExited(1)
		}
	}()
	return nil
}

func (c communicator) script(stdin io.Reader, stdout io.Writer, script string, args ...string) error {
	var stderr bytes.Buffer
	if err := c.tree.Run(c.build, append([]string{"sh", "-ec", script}, args...), stdin, stdout, &stderr); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

func (c communicator) Upload(path string, content io.Reader, info *os.FileInfo) error {
	mode, name := "644", ""
	if info != nil && *info != nil {
		mode, name = strconv.FormatUint(uint64((*info).Mode().Perm()), 8), (*info).Name()
	}
	return c.script(content, nil, `to=$0; [ ! -d "$to" ] || to=$to/$2; cat >"$to"; chmod "$1" "$to"`, path, mode, name)
}

// UploadDir copies the folder itself, or only its content if its name ends in a slash, as Packer's manual says.
func (c communicator) UploadDir(to, from string, exclude []string) error {
	dir, name := from, "."
	if !strings.HasSuffix(from, "/") {
		dir, name = filepath.Dir(from), "./"+filepath.Base(from)
	}
	args := []string{"-cf", "-", "--dereference", "--directory", dir}
	for _, pattern := range exclude {
		args = append(args, "--exclude", pattern)
	}
	pack := exec.CommandContext(c.build, "tar", append(args, name)...)
	var stderr bytes.Buffer
	pack.Stderr = &stderr
	archive, err := pack.StdoutPipe()
	if err != nil {
		return err
	}
	if err := pack.Start(); err != nil {
		return err
	}
	err = c.script(archive, nil, `mkdir -p "$0"; tar -xf - -C "$0" --no-same-owner --no-overwrite-dir --keep-directory-symlink`, to)
	_ = archive.Close()
	if packErr := pack.Wait(); err == nil && packErr != nil {
		err = fmt.Errorf("%w: %s", packErr, strings.TrimSpace(stderr.String()))
	}
	return err
}

func (c communicator) Download(path string, out io.Writer) error {
	return c.script(nil, out, `cat <"$0"`, path)
}

func (c communicator) DownloadDir(from, to string, _ []string) error {
	var names bytes.Buffer
	from = strings.TrimSuffix(from, "*")
	if err := c.script(nil, &names, `cd "$0"; find . -type f -print0`, from); err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(names.String(), func(r rune) bool { return r == 0 }) {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not within %s", name, from)
		}
		if err := c.downloadFile(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func (c communicator) downloadFile(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(c.Download(from, file), file.Close())
}
