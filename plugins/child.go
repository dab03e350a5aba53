package plugins

import (
	"os/exec"
	"runtime"
)

// startChild starts a program in a process group of its own, which is killed when the program ends. It then calls
// ended, as it does if the program cannot be started.
//
// It keeps a thread for the process's whole life, because Linux sends the parent-death signal when the thread that
// started a child ends.
func startChild(cmd *exec.Cmd, ended func()) error {
	cmd.SysProcAttr, cmd.WaitDelay = childAttributes(), exitGrace/2
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in ProcessState
			killGroup(cmd.Process)
		}
		ended()
	}()
	return <-started
}
