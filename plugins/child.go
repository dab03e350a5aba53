package plugins

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// child is a program in a process group of its own, which is killed when the program ends.
type child struct {
	cmd *exec.Cmd
	// watched gives it a watchdog, for a program that may start others.
	watched  bool
	input    *os.File // for the watchdog to hold open; may be nil
	watchdog *watchdog
}

// start calls ended once the program has ended, or could not be started.
//
// It keeps a thread for the process's whole life, because Linux sends the parent-death signal when the thread that
// started a child ends.
func (c *child) start(ended func()) error {
	c.cmd.SysProcAttr, c.cmd.WaitDelay = childAttributes(), exitGrace/2
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := c.cmd.Start()
		if err == nil && c.watched {
			c.watchdog = startWatchdog(c.cmd.Process, c.input)
		}
		started <- err
		if err == nil {
			_ = c.cmd.Wait() // the outcome is in ProcessState
			killGroup(c.cmd.Process)
			c.watchdog.stop()
		}
		ended()
	}()
	return c.explain(<-started)
}

// explain adds the usual cause to the system's puzzling errors about a file that is there.
func (c *child) explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w: a script needs a first line such as #!/bin/sh, and a binary must be built for this system", err)
	case errors.Is(err, fs.ErrNotExist) && settings.IsRegularFile(c.cmd.Path):
		return fmt.Errorf("%w: the interpreter on its first line is missing, or that line has a Windows line end", err)
	}
	return err
}
