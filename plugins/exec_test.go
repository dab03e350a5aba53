//go:build unix

package plugins

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func writing(input string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, input)
		return err
	}
}

// exec gives the program's last line of output.
func (h *testHost) exec(ctx context.Context, program Plugin, input func(io.Writer) error) (last string, err error) {
	err = h.Exec(ctx, Exec{
		Program: program, Input: input, Log: h.log, Redact: strings.NewReplacer("hunter2", "***").Replace,
		Result: func(line []byte) error { last = string(line); return nil },
	})
	return last, err
}

func shell(script string) Plugin { return Plugin{Run: []string{"sh", "-c", script}} }

func TestExecStreamsAnyAmountAndKeepsTheLastLine(t *testing.T) {
	t.Parallel()
	host := newTestHost(t)
	assert.Equal(t, "last", assert.Must(host.exec(t.Context(), Plugin{Run: []string{"cat"}}, writing(strings.Repeat("a row\n", 1<<20)+"\ufefflast\r\n \n"))))
	assert.Equal(t, "$HOME; `x` *", assert.Must(host.exec(t.Context(), Plugin{Run: []string{"printf", "%s", "$HOME; `x` *"}}, writing(""))))
	_, err := host.exec(t.Context(), Plugin{Run: []string{"cat"}}, writing(strings.Repeat("x", 1<<20)))
	wantError(t, err, "longer than 64KiB")
}

func TestExecFailsAProgramThatLeavesInputUnread(t *testing.T) {
	t.Parallel()
	host := newTestHost(t)
	for _, rows := range []int{2, 1 << 20} { // which fit in the pipe, and which do not
		for _, script := range []string{"true", "read one", "exec <&-; sleep 0.05"} {
			_, err := host.exec(t.Context(), shell(script), writing(strings.Repeat("a row\n", rows)))
			wantError(t, err, "exited without reading all of its input")
		}
	}
}

func TestExecEndsAFailureWithItsMaskedStandardError(t *testing.T) {
	t.Parallel()
	host, program := newTestHost(t), shell(`seq 100 >&2; printf '%4090s%s\n' x "$KEY" >&2; printf 'bad \033[31m%s' "$KEY" >&2; exit 9`)
	program.Env = map[string]string{"KEY": "hunter2"}
	_, err := host.exec(t.Context(), program, writing("unread\n"))
	wantError(t, err, "failed (exit status 9)", "its standard error:\n    63\n", `bad \x1b[31m***`)
	logged := host.closeAndReadLog()
	assert.Contains(t, logged, "msg=1\n")
	assert.Equal(t, false, strings.Contains(logged+err.Error(), "hunt"))
}

func TestExecGivesOnlyAPluginsEnvironment(t *testing.T) {
	t.Setenv("CLOUD_KEY", "private")
	program := shell(`echo "$CLOUD_KEY|$OWN|$(basename "$PWD")"`)
	program.Env, program.Dir = map[string]string{"OWN": "given"}, t.TempDir()
	assert.Equal(t, "|given|"+filepath.Base(program.Dir), assert.Must(newTestHost(t).exec(t.Context(), program, nil)))
}

func TestAProgramNeverSeesTheEndOfBrokenInput(t *testing.T) {
	t.Parallel()
	broken, program := errors.New("a pack is damaged"), shell(`trap '' TERM; cat; touch committed`)
	program.Dir = t.TempDir()
	_, err := newTestHost(t).exec(t.Context(), program, func(w io.Writer) error {
		return errors.Join(writing(strings.Repeat("a row\n", 1<<16))(w), broken)
	})
	assert.Equal(t, true, errors.Is(err, broken))
	assert.Equal(t, 0, len(assert.Must(os.ReadDir(program.Dir))))
}

func TestExecHoldsAProgramToItsChecksum(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "a.sh", "echo ran")
	_, err := newTestHost(t).exec(t.Context(), Plugin{Run: []string{"sh", "a.sh"}, Dir: dir, SHA256: strings.Repeat("0", 64)}, nil)
	wantError(t, problemsOf(t, err), "sha256 does not match", "a.sh has")
}

func TestAWorkerRunsThePlansCopyOfAFileThatItLacks(t *testing.T) {
	t.Parallel()
	host, own, copies := newTestHost(t), t.TempDir(), t.TempDir()
	host.Admit = func(Plugin) (string, error) { return own, nil }
	assert.NoError(t, os.WriteFile(filepath.Join(copies, "a.sh"), []byte("#!/bin/sh\necho copy"), 0o600))
	for _, run := range [][]string{{"sh", "a.sh"}, {"./a.sh"}} {
		assert.Equal(t, "copy", assert.Must(host.exec(t.Context(), Plugin{Run: run, Dir: copies}, nil)))
	}
	writeFile(t, own, "a.sh", "echo own")
	assert.Equal(t, "own", assert.Must(host.exec(t.Context(), Plugin{Run: []string{"sh", "a.sh"}, Dir: copies}, nil)))
}

// It is not parallel, since a file cannot be run while another test's fork holds it open for writing.
func TestExecSaysWhyAProgramCannotStart(t *testing.T) {
	host, dir := newTestHost(t), t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "plain"), []byte("#!/bin/sh\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "bare"), []byte("echo\n"), 0o700), os.WriteFile(filepath.Join(dir, "crlf"), []byte("#!/bin/sh\r\n"), 0o700))
	for name, want := range map[string]string{"./plain": "chmod +x", "sh a.sh": "put a comma"} {
		assert.Contains(t, problemsOf(t, host.Find(Plugin{Run: []string{name}, Dir: dir}))[0].Fix, want)
	}
	for name, want := range map[string]string{"./bare": "#!/bin/sh", "./crlf": "Windows line end"} {
		_, err := host.exec(t.Context(), Plugin{Run: []string{name}, Dir: dir}, nil)
		wantError(t, err, want)
	}
}

func TestAFailureWithNoStandardErrorShowsTheLastLineOfOutput(t *testing.T) {
	t.Parallel()
	program := shell(`echo "wrong key $KEY"; exit 1`)
	program.Env = map[string]string{"KEY": "hunter2"}
	_, err := newTestHost(t).exec(t.Context(), program, nil)
	wantError(t, err, "its standard output ended with:\n    wrong key ***")
}
