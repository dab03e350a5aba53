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

// startSweeper leaves a shell to remove the browser's files if this process is killed. The browser runs without it too.
func (p *process) startSweeper(browser *exec.Cmd) {
	input, lifeline, err := os.Pipe()
	if err != nil {
		return
	}
	defer input.Close()
	sweeper := exec.Command("/bin/sh", "-c", `read -r line; rm -rf -- "$1"`, "sweeper", p.home)
	sweeper.Stdin, sweeper.Env, sweeper.SysProcAttr = input, browser.Env, &syscall.SysProcAttr{Setpgid: true}
	if sweeper.Start() != nil {
		lifeline.Close()
		return
	}
	p.sweeper, p.lifeline, browser.ExtraFiles = sweeper, lifeline, append(browser.ExtraFiles, lifeline)
}
