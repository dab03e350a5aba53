package browser

import (
	"fmt"
	"os"
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

const (
	maxMemory      = schema.Size(1 << 30)
	memoryInterval = 250 * time.Millisecond
)

// watchMemory ends a page that takes too much. The limit on the JavaScript heap does not count buffers, canvases or
// the DOM.
func (v *visit) watchMemory() {
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for {
		select {
		case <-v.ctx.Done():
			return
		case <-ticker.C:
		}
		var listed struct{ ProcessInfo []struct{ ID int } }
		if v.tab.devtools.call(v.ctx, "", "SystemInfo.getProcessInfo", nil, &listed) != nil {
			return
		}
		var total schema.Size
		for _, process := range listed.ProcessInfo {
			total += privateMemory(process.ID)
		}
		if total > maxMemory {
			v.stop(failure("the page took more than the limit of %s of memory", maxMemory))
		}
	}
}

// privateMemory gives 0 where there is no /proc.
func privateMemory(pid int) schema.Size {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident, shared int
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return schema.Size(resident-shared) * schema.Size(os.Getpagesize())
}
