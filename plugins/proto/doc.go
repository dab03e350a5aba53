// Package pluginpb is generated from plugin.proto, the protocol between crawlplan and its plugins.
// Plugin authors use package sdk.
package pluginpb

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --plugin=protoc-gen-go-grpc=$(go tool -n protoc-gen-go-grpc) --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. plugin.proto"
