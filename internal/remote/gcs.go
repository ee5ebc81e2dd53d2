package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

func init() { dialers[kindGCS] = dialGCS }

// gcs is a Google Cloud Storage bucket, reached through the four calls of its JSON API that we need.
// The Google storage client is not used because linking it adds 17 MB to every process's resident memory.
type gcs struct {
	client, plain    *http.Client
	endpoint, bucket string
	generation       string
}

func dialGCS(ctx context.Context, at Location, options Options) (backend, error) {
	if _, err := at.parameters(); err != nil {
		return nil, err
	}
	plain := options.httpClient()
	g := &gcs{client: plain, plain: plain, endpoint: "https://storage.googleapis.com", bucket: at.url.Host}
	if generation, err := strconv.ParseInt(cmp.Or(options.ObjectVersion, "-1"), 10, 64); err != nil {
		return nil, fmt.Errorf("invalid GCS generation [%s]: it is a whole number, or -1 for the latest", options.ObjectVersion)
	} else if generation >= 0 {
		g.generation = options.ObjectVersion
	}
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); emulator != "" {
		if g.endpoint = strings.TrimSuffix(emulator, "/"); !strings.Contains(emulator, "://") {
			g.endpoint = "http://" + g.endpoint
		}
		if os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") == "" {
			return g, nil
		}
	}
	if options.Anonymous {
		return g, nil
	}
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, plain)
	client, err := google.DefaultClient(ctx, "https://www.googleapis.com/auth/devstorage.read_write")
	if err != nil {
		// Not wrapped: a missing key file must not pass for a missing object.
		return nil, fmt.Errorf("no Google credentials; set GOOGLE_APPLICATION_CREDENTIALS, or read a public object with --anonymous: %s", err.Error())
	}
	g.client = client
	return g, nil
}

func (g *gcs) url(service, suffix string, query url.Values) string {
	return g.endpoint + service + "/storage/v1/b/" + url.PathEscape(g.bucket) + "/o" + suffix + "?" + query.Encode()
}

func (g *gcs) do(request *http.Request) (*http.Response, error) {
	response, err := g.client.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	var reply struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&reply)
	return nil, &refusal{response.StatusCode, reply.Error.Message}
}

func (g *gcs) call(ctx context.Context, method, url string, body io.Reader, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := g.do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(reply)
}

type gcsObject struct {
	Name, Generation string
	Size             int64 `json:",string"`
	MD5Hash          []byte
}

func (g *gcs) stat(ctx context.Context, key string) (Object, error) {
	query := url.Values{}
	if g.generation != "" {
		query.Set("generation", g.generation)
	}
	var found gcsObject
	err := g.call(ctx, http.MethodGet, g.url("", "/"+url.PathEscape(key), query), nil, &found)
	return Object{Size: found.Size, Version: found.Generation, MD5: found.MD5Hash}, err
}

func (g *gcs) read(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	query := url.Values{"alt": {"media"}, "generation": {object.Version}}
	request, err := rangeRequest(ctx, g.url("", "/"+url.PathEscape(object.Path), query), offset, length)
	if err != nil {
		return nil, err
	}
	response, err := g.do(request)
	if err != nil {
		return nil, err
	}
	if _, err := rangeTotal(response, offset); err != nil && length < object.Size {
		_ = response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

func (g *gcs) put(ctx context.Context, key string, body io.Reader, when Condition) error {
	query := url.Values{"uploadType": {"media"}, "name": {key}}
	if when != (Condition{}) {
		query.Set("ifGenerationMatch", cmp.Or(when.Version, "0"))
	}
	err := g.call(ctx, http.MethodPost, g.url("/upload", "", query), io.NopCloser(body), new(gcsObject))
	if isMissing(err) {
		return &refusal{http.StatusNotFound, "NoSuchBucket"}
	}
	return err
}

func (g *gcs) list(ctx context.Context, prefix string) (keys []string, err error) {
	for query := (url.Values{"prefix": {prefix}}); ; {
		var page struct {
			Items         []gcsObject
			NextPageToken string
		}
		err := g.call(ctx, http.MethodGet, g.url("", "", query), nil, &page)
		for _, item := range page.Items {
			keys = append(keys, item.Name)
		}
		if err != nil || page.NextPageToken == "" {
			return keys, err
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (g *gcs) Close() error {
	g.plain.CloseIdleConnections()
	return nil
}
