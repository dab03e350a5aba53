//go:build unix

package browser

import (
	"os"
	"os/exec"
	"syscall"
)

// passPipes also gives the browser a process group of its own, which a Ctrl-C in the terminal does not reach.
func passPipes(command *exec.Cmd, input, output *os.File) {
	command.ExtraFiles = []*os.File{input, output}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
