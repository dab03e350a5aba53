// Package wire holds what the host and the Go SDK share beyond the protocol's messages.
package wire

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	pb "github.com/crawlplan/crawlplan/plugins/proto"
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
func PluginSet(server pb.URLPluginServer) plugin.PluginSet {
	return plugin.PluginSet{PluginName: binding{server: server}}
}

type binding struct {
	plugin.NetRPCUnsupportedPlugin
	server pb.URLPluginServer
}

func (b binding) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	pb.RegisterURLPluginServer(server, b.server)
	return nil
}

func (binding) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewURLPluginClient(conn), nil
}
