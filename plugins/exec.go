package plugins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// maxResultSize bounds the line that a program's outputs are read from, since they are stored with the run.
const maxResultSize schema.Size = 64 << 10

// Exec is one run of an ordinary program, which is trusted, given an environment and stopped as a plugin is.
type Exec struct {
	Program Plugin // its Run, Env, SHA256, Dir and Places
	// Input writes its standard input, all of which it must read. It may be nil.
	Input func(io.Writer) error
	// Result takes the last line of its standard output that is not blank, once it has succeeded. It may be nil.
	Result func(line []byte) error
	Log    *slog.Logger // gets its standard error
	Redact func(string) string
}

// Find tells why a program cannot be started, without starting it.
func (h *Host) Find(program Plugin) error {
	_, err := h.locate(program)
	return err
}

func (h *Host) locate(program Plugin) (command, error) {
	e := entry{Plugin: program}
	if problems := e.checkKeys(); len(problems) > 0 {
		return command{}, problems
	}
	if h.Admit != nil {
		dir, err := h.Admit(program)
		if err != nil {
			return command{}, err
		}
		if e.Run, err = withCopies(program, dir); err != nil {
			return command{}, err
		}
		e.Dir = dir
	}
	c, problems := e.locate()
	var err error
	if len(problems) == 0 && e.SHA256 != "" { // otherwise nothing is read: an argument may be a database
		problems, err = c.identify(e)
	}
	if len(problems) > 0 {
		return c, problems
	}
	return c, err
}

// withCopies points a command at the plan's copy of each file that it names and the admitted folder lacks.
func withCopies(program Plugin, admitted string) ([]string, error) {
	run := slices.Clone(program.Run)
	for i, name := range run {
		if i == 0 && filepath.Base(name) == name {
			continue
		}
		copied := settings.PathIn(program.Dir, name)
		if settings.IsRegularFile(settings.PathIn(admitted, name)) || !settings.IsRegularFile(copied) {
			continue
		}
		run[i] = copied
		if i == 0 {
			if err := os.Chmod(copied, 0o700); err != nil {
				return nil, err
			}
		}
	}
	return run, nil
}

// Exec runs a program to its end. If the context ends first, so do the program and its children.
func (h *Host) Exec(ctx context.Context, job Exec) error {
	c, err := h.locate(job.Program)
	if err != nil {
		return err
	}
	// The host keeps the reading end too, to see what the program has left in the pipe.
	unread, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer unread.Close()
	defer stdin.Close()

	printed, result := &output{log: job.Log, redact: job.Redact}, &lastLine{}
	stderr, exited := printed.stream(false), make(chan struct{})
	cmd := exec.Command(c.path, c.args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.dir, append([]string{}, c.env...), unread, result, stderr
	program := child{cmd: cmd, watched: true, input: stdin}
	err = program.start(func() {
		stderr.flush()
		stdin.Close() // only now, so that the program never takes a part of its input for all of it
		close(exited)
	})
	if err != nil {
		return fmt.Errorf("%s cannot be started: %w", c.name, err)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	go endWith(running, cmd.Process, exited)

	var inputErr error
	if job.Input != nil {
		inputErr = job.Input(stdin)
	}
	cutShort := errors.Is(inputErr, os.ErrClosed)
	if inputErr == nil {
		program.watchdog.releaseInput()
		stdin.Close()
	} else {
		stop()
	}
	<-exited
	left, _ := unread.Read(make([]byte, 1))

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case inputErr != nil && !cutShort:
		return inputErr
	case !cmd.ProcessState.Success():
		err = fmt.Errorf("failed (%s)", cmd.ProcessState)
	case cutShort || left > 0:
		err = errors.New("exited without reading all of its input")
	case job.Result == nil:
	case len(result.line()) > int(maxResultSize):
		err = fmt.Errorf("ended its standard output with a line that is longer than %s", maxResultSize)
	default:
		err = job.Result(result.line())
	}
	if err == nil {
		return nil
	}
	tail := printed.tailOf("its standard error")
	if tail == "" && !cmd.ProcessState.Success() { // it may have printed its complaint in the wrong place
		printed.line(string(result.line()), false)
		tail = printed.tailOf("its standard output ended with")
	}
	return fmt.Errorf("%s %w%s", c.name, err, tail)
}

// endWith asks a program and its children to exit when the context ends, and kills them if they do not.
func endWith(ctx context.Context, leader *os.Process, exited <-chan struct{}) {
	select {
	case <-exited:
		return
	case <-ctx.Done():
		terminateGroup(leader)
	}
	select {
	case <-exited:
	case <-time.After(exitGrace):
		killGroup(leader)
	}
}

// lastLine keeps the last line that is not blank. Of a longer one than maxResultSize it keeps enough to tell.
type lastLine struct{ last, partial []byte }

func (l *lastLine) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		l.partial = append(l.partial, piece[:min(len(piece), 2*int(maxResultSize)-len(l.partial))]...)
		if piece[len(piece)-1] == '\n' {
			l.line()
		}
	}
	return len(data), nil
}

// line ends the line that is being written.
func (l *lastLine) line() []byte {
	if trimmed := bytes.TrimSpace(bytes.TrimPrefix(l.partial, []byte("\ufeff"))); len(trimmed) > 0 {
		l.last = append(l.last[:0], trimmed...)
	}
	l.partial = l.partial[:0]
	return l.last
}
