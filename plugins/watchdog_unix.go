//go:build unix

package plugins

import (
	"os"
	"syscall"
)

// watchdogScript closes its copy of the program's input at a line from the host. At the end of its own input, which
// means that the host has died, it kills its process group.
const watchdogScript = `trap '' HUP INT TERM; while read -r _; do exec 3>&-; done; kill -s KILL 0`

// watchdog is a shell in a program's process group, which ends the program's children if the host is killed.
// It is nil on a system with no shell.
type watchdog struct {
	process  *os.Process
	lifeline *os.File
}

// startWatchdog may be given the writing end of the program's input. The watchdog holds that open until releaseInput,
// so that the host's death does not look like the end of the input.
func startWatchdog(leader *os.Process, input *os.File) *watchdog {
	reader, lifeline, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer reader.Close()
	const closed = ^uintptr(0)
	files := []uintptr{reader.Fd(), closed, closed}
	if raw, err := input.SyscallConn(); err == nil { // Fd would make the host's writes impossible to interrupt
		_ = raw.Control(func(fd uintptr) { files = append(files, fd) })
	}
	pid, err := syscall.ForkExec("/bin/sh", []string{"crawlplan-watchdog", "-c", watchdogScript},
		&syscall.ProcAttr{Dir: "/", Files: files, Sys: &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Pid}})
	if err != nil {
		lifeline.Close()
		return nil
	}
	process, _ := os.FindProcess(pid) // it cannot fail on Unix
	return &watchdog{process, lifeline}
}

func (w *watchdog) releaseInput() {
	if w != nil {
		_, _ = w.lifeline.WriteString("\n") // if the watchdog has ended, so has its copy
	}
}

func (w *watchdog) stop() {
	if w != nil {
		w.lifeline.Close()
		_, _ = w.process.Wait()
	}
}
