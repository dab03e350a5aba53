package browser

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

func passPipes(command *exec.Cmd, input, output *os.File) {
	command.Args = append(command.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", input.Fd(), output.Fd()))
	command.SysProcAttr = &syscall.SysProcAttr{
		CreationFlags:              syscall.CREATE_NEW_PROCESS_GROUP,
		AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(input.Fd()), syscall.Handle(output.Fd())},
	}
}

// killGroup ends the main process, with which the browser's others end.
func killGroup(leader *os.Process) { _ = leader.Kill() }

// startSweeper does nothing on Windows, where a killed run leaves the browser's files.
func (p *process) startSweeper(*exec.Cmd) {}
