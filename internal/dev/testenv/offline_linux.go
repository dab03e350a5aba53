package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const offlineVariable = "CRAWLPLAN_TEST_OFFLINE"

// Offline runs a test again in a process that has no network but a loopback of its own. It gives true in that
// process, and false in the first, where the test must then return.
func Offline(t *testing.T) bool {
	t.Helper()
	if os.Getenv(offlineVariable) != "" {
		if err := raiseLoopback(); err != nil {
			t.Fatalf("bring up the loopback interface: %v", err)
		}
		return true
	}
	unshare, flags := Program(t, "unshare"), []string{"--map-root-user", "--net"}
	if printed, err := exec.Command(unshare, append(flags, "true")...).CombinedOutput(); err != nil {
		t.Skipf("this system gives no network namespace: %s", printed)
	}
	inner := exec.CommandContext(t.Context(), unshare, append(flags, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")...)
	inner.Env = append(os.Environ(), offlineVariable+"=1")
	printed, err := inner.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	if strings.Contains(string(printed), "--- SKIP") {
		t.Skip(string(printed))
	}
	return false
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
