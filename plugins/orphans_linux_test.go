package plugins

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
	}
	t.Errorf("process %s is still running", pid)
}

func TestNoPluginOutlivesItsHost(t *testing.T) {
	direct := fake("obey").Run
	wrapped := []string{"sh", "-c", strings.Join(direct, " ") + "; true"}
	for _, run := range [][]string{direct, wrapped} {
		plugin := fake("obey")
		plugin.Run = run
		closed := newTestHost(t)
		pid := closed.decide(filters(plugin), "pid")[0].Reason
		closed.Close()
		awaitEnd(t, pid)
		wantError(t, closed.failure(filters(plugin), "a"), "closed")

		temp := t.TempDir()
		killed := exec.Command(direct[0], append([]string{fakeFlag, "host"}, run...)...)
		killed.Env = append(os.Environ(), "TMPDIR="+temp)
		printed, _ := killed.StdoutPipe()
		if err := killed.Start(); err != nil {
			t.Fatal(err)
		}
		_, err := fmt.Fscan(printed, &pid)
		_, _ = killed.Process.Kill(), killed.Wait()
		if err != nil {
			t.Fatal(err)
		}
		awaitEnd(t, pid)
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Errorf("a killed host left %v", left)
		}
	}
}

func TestTheChildrenOfAProgramEndWithAKilledHostAndNeverSeeTheEndOfItsInput(t *testing.T) {
	t.Parallel()
	const script = `read row; sleep 600 & sleeper=$!; exec 3<&0; (while read row; do :; done <&3; : >committed) & echo "pids $sleeper $! " >&2; wait`
	host := exec.Command(fake("obey").Run[0], fakeFlag, "exec", "sh", "-c", script)
	host.Dir = t.TempDir()
	printed := assert.Must(host.StdoutPipe())
	assert.NoError(t, host.Start())
	line, err := bufio.NewReader(printed).ReadString('\n')
	_, _ = host.Process.Kill(), host.Wait()
	assert.NoError(t, err)
	_, pids, _ := strings.Cut(line, "pids ")
	for _, pid := range strings.Fields(pids)[:2] {
		awaitEnd(t, pid)
	}
	assert.Equal(t, 0, len(assert.Must(os.ReadDir(host.Dir))))
}
