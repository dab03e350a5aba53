package mcp

import (
	"context"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

type printed struct{ strings.Builder }

func (*printed) Close() error { return nil }

func TestEachCallIsAnsweredThoughTheInputHasEnded(t *testing.T) {
	protocol := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(protocol, &sdk.Tool{Name: "slow"}, func(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		time.Sleep(20 * time.Millisecond)
		return textResult("done"), nil, ctx.Err()
	})
	const input = "\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}` + " \r\n" + `
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":"two","method":"tools/call","params":{"name":"slow"}}
hello
{"id":3}
{"jsonrpc":"2.0","id":4,"method":"absent"}
{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"slow"}}`
	var out printed
	assert.NoError(t, protocol.Run(t.Context(), newTransport(strings.NewReader(input), &out)))
	assert.Contains(t, out.String(), `"id":1,"result"`, `"id":"two","result"`, parseError, invalidRequest, `"id":4,"error"`, `"id":5,"result"`)
	assert.Equal(t, 2, strings.Count(out.String(), `"text":"done"`))
}
