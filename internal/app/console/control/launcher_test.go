package control

import (
	"errors"
	"io"
	"os/exec"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

func TestARunThatCannotStartIsRefusedWithItsMessage(t *testing.T) {
	shell := testenv.Program(t, "sh")
	launcher := Launcher{Command: func() *exec.Cmd {
		command := exec.Command(shell, "-c", "echo 'crawlplan: the crawl is locked' >&2; exit 4")
		command.Stderr = io.Discard
		return command
	}}
	_, err := launcher.Start(t.Context())
	assert.Equal(t, true, errors.As(err, new(RefusedError)))
	assert.Equal(t, "the run did not start: the crawl is locked", err.Error())
}
