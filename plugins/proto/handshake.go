// Package pluginpb is the wire protocol between crawlplan and its URL plugins. Plugin authors use package sdk.
package pluginpb

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --plugin=protoc-gen-go-grpc=$(go tool -n protoc-gen-go-grpc) --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. plugin.proto"

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

const (
	// Version is the protocol's major version, agreed in the handshake.
	Version = 1
	// MaxMessage is the largest request that a plugin must take, in bytes. Configure carries whole files.
	MaxMessage = 1 << 30
	// Window is the flow-control window on both sides: a batch fits, so neither waits for the other's credit.
	Window = 4 << 20
	// Buffer is the size of a read or write of requests: a usual batch crosses the socket in one piece.
	Buffer = 512 << 10
	// PluginName is the one member of the go-plugin set.
	PluginName = "urls"
)

// Handshake is what both sides give to go-plugin.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "CRAWLPLAN_PLUGIN", MagicCookieValue: "urls"}
}

// PluginSet binds the service to go-plugin. The host passes no server, and is dispensed a URLPluginClient.
func PluginSet(server URLPluginServer) plugin.PluginSet {
	return plugin.PluginSet{PluginName: binding{server: server}}
}

type binding struct {
	plugin.NetRPCUnsupportedPlugin
	server URLPluginServer
}

func (b binding) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	RegisterURLPluginServer(server, b.server)
	return nil
}

func (binding) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewURLPluginClient(conn), nil
}
