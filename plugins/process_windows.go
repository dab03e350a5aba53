package plugins

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) { _ = leader.Kill() }

// terminateGroup ends the whole tree of processes, which Windows can find only while the leader lives.
func terminateGroup(leader *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
}

// watchdog does nothing, since Windows has no process groups to kill.
type watchdog struct{}

func startWatchdog(*os.Process, *os.File) *watchdog { return nil }

func (*watchdog) releaseInput() {}
func (*watchdog) stop()         {}
