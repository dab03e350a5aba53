// Package notify posts a run's summary to a webhook.
package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/crawlplan/crawlplan/internal/service"
)

// Post sends a summary with id as "id" and as the Idempotency-Key header, and the summary's own "id" as "run".
// The id stays the same whenever one event is posted again, so that a receiver can drop repeats. Post keeps trying
// for about eight seconds.
func Post(ctx context.Context, url string, headers map[string]string, id string, summary any) error {
	body, err := withID(id, summary)
	if err != nil {
		return err
	}
	sent := map[string]string{"Idempotency-Key": id}
	maps.Copy(sent, headers)
	client, err := service.New(url, sent, service.Patience{Tries: 6, Pause: 250 * time.Millisecond, Timeout: 10 * time.Second})
	if err == nil {
		_, err = client.Send(ctx, service.Request{Method: http.MethodPost, ContentType: "application/json", Body: body})
	}
	if err != nil {
		return fmt.Errorf("the notification was not delivered: %w", err)
	}
	return nil
}

func withID(id string, summary any) ([]byte, error) {
	encoded, err := json.Marshal(summary)
	if err != nil {
		return nil, err
	}
	members := map[string]json.RawMessage{}
	if err := json.Unmarshal(encoded, &members); err != nil {
		return nil, err
	}
	members["run"] = members["id"]
	members["id"], _ = json.Marshal(id)
	return json.Marshal(members)
}
