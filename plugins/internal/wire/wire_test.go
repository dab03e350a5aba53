package wire

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

func TestSettingsSurviveTheWire(t *testing.T) {
	fields := schema.Describe[struct {
		Mode  string `key:"mode" enum:"a,b" default:"a" help:"How."`
		Sites map[string][]struct {
			Pause time.Duration `key:"pause" min:"1s" max:"1m" required:"true"`
		} `key:"sites"`
	}]()
	var received pb.Description
	assert.NoError(t, proto.Unmarshal(assert.Must(proto.Marshal(&pb.Description{Settings: Settings(fields)})), &received))
	assert.Equal(t, "", cmp.Diff(fields, Fields(received.Settings)))
}

func TestABatchKeepsEmptyAndBinaryURLsApart(t *testing.T) {
	batch := Batch([]string{"é", "", "\xff\x00"}, 4, 5, 6)
	assert.Equal(t, `4 [5 6] "é\xff\x00" [2 0 2]`, fmt.Sprintf("%d %v %q %v", batch.Instance, batch.Then, batch.Urls, batch.Lengths))
}

func TestAnyTextCanBeSent(t *testing.T) {
	assert.Equal(t, "日本語", Text("日本語"))
	page := &pb.Page{Title: Text("a\xff\xed\xa0\x80b")}
	assert.Must(proto.Marshal(page))
	assert.Equal(t, "a\uFFFDb", page.Title)
}

func TestKindsAndActionsHaveWords(t *testing.T) {
	assert.Equal(t, "normalizer, page plugin, reject", Word(pb.Kind_KIND_NORMALIZER)+", "+Word(pb.Kind_KIND_PAGE)+", "+Word(pb.Action_ACTION_REJECT))
}

// Plugins that are already built know these by heart.
func TestTheHandshakeAndTheCallsKeepTheirNames(t *testing.T) {
	assert.Equal(t, "{1 CRAWLPLAN_PLUGIN urls}", fmt.Sprint(Handshake()))
	assert.Equal(t, "/crawlplan.plugin.v1.URLPlugin/Decide", pb.URLPlugin_Decide_FullMethodName)
}
