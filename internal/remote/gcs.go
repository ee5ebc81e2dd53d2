package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	// statusIncomplete is the answer to each part of an upload but the last.
	statusIncomplete = http.StatusPermanentRedirect
	gcsRetryPause    = 200 * time.Millisecond
)

// gcs is a Google Cloud Storage bucket, reached through the few calls of its JSON API that we need.
// Google's storage client, and gcsblob on top of it, would add a third to the binary and to every process's memory.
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
		return nil, fmt.Errorf("%q is no GCS generation; that is a whole number, or -1 for the latest", options.ObjectVersion)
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

// do sends a request. One that only reads is repeated when the service is busy or the connection fails.
func (g *gcs) do(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return g.send(request)
	}
	return backoff.Retry(request.Context(), func() (*http.Response, error) {
		response, err := g.send(request)
		if refused, ok := errors.AsType[*refusal](err); ok && refused.status < http.StatusInternalServerError && refused.status != http.StatusTooManyRequests {
			err = backoff.Permanent(err)
		}
		return response, err
	}, backoff.WithMaxTries(3), backoff.WithBackOff(backoff.NewConstantBackOff(gcsRetryPause)))
}

func (g *gcs) send(request *http.Request) (*http.Response, error) {
	response, err := g.client.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices || response.StatusCode == statusIncomplete {
		return response, err
	}
	defer response.Body.Close()
	var reply struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&reply)
	return nil, &refusal{response.StatusCode, reply.Error.Message}
}

func (g *gcs) get(ctx context.Context, url string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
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
	err := g.get(ctx, g.url("", "/"+url.PathEscape(key), query), &found)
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

// put sends a small body in one request, and a large one in parts, so that no request waits for a slow producer.
func (g *gcs) put(ctx context.Context, key string, body io.Reader, when Condition) error {
	rest := bufio.NewReader(body)
	part := new(bytes.Buffer)
	last, err := nextPart(rest, part)
	if err != nil {
		return err
	}
	query, first := url.Values{"uploadType": {"media"}, "name": {key}}, part.Bytes()
	if when != (Condition{}) {
		query.Set("ifGenerationMatch", cmp.Or(when.Version, "0"))
	}
	if !last {
		query.Set("uploadType", "resumable")
		first = nil
	}
	reply, err := g.upload(ctx, http.MethodPost, g.url("/upload", "", query), first, "")
	if isMissing(err) {
		return &refusal{http.StatusNotFound, "NoSuchBucket"}
	}
	if err != nil || last {
		return err
	}
	return g.putParts(ctx, reply.Get("Location"), part, rest)
}

func (g *gcs) putParts(ctx context.Context, session string, part *bytes.Buffer, rest *bufio.Reader) error {
	for sent, last := int64(0), false; ; {
		end, total := sent+int64(part.Len()), "*"
		if last {
			total = strconv.FormatInt(end, 10)
		}
		reply, err := g.upload(ctx, http.MethodPut, session, part.Bytes(), fmt.Sprintf("bytes %d-%d/%s", sent, end-1, total))
		if err != nil {
			return err
		}
		// While the upload is incomplete, the reply says how much has arrived.
		if held := reply.Get("Range"); held != fmt.Sprintf("bytes=0-%d", end-1) && (held != "" || !last) {
			return fmt.Errorf("the server kept only %q of the first %d bytes", held, end)
		}
		if last {
			return nil
		}
		if last, err = nextPart(rest, part); err != nil {
			return err
		}
		sent = end
	}
}

// nextPart refills a buffer, and reports whether the body ends with it.
func nextPart(body *bufio.Reader, part *bytes.Buffer) (last bool, err error) {
	part.Reset()
	if _, err = io.CopyN(part, body, partSize); err == nil {
		_, err = body.Peek(1)
	}
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

func (g *gcs) upload(ctx context.Context, method, url string, data []byte, contentRange string) (reply http.Header, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if len(data) > 0 {
		request.Header.Set("Content-Type", contentType)
	}
	if contentRange != "" {
		request.Header.Set("Content-Range", contentRange)
	}
	response, err := g.do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection can be used again
	return response.Header, nil
}

func (g *gcs) list(ctx context.Context, prefix string) (keys []string, err error) {
	for query := (url.Values{"prefix": {prefix}}); ; {
		var page struct {
			Items         []gcsObject
			NextPageToken string
		}
		err := g.get(ctx, g.url("", "", query), &page)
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
