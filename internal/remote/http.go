package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

var errNoRanges = errors.New("the server does not answer Range requests, which reading Parquet needs; download the file instead")

// web is one file on a web server.
type web struct {
	client  *http.Client
	url     string
	headers map[string]string
}

func dialWeb(_ context.Context, at Location, options Options) (backend, error) {
	return &web{options.httpClient(), at.url.String(), options.HTTPExtraHeaders}, nil
}

// stat asks for the first byte, since a signed URL allows GET only.
func (w *web) stat(ctx context.Context, _ string) (Object, error) {
	object, body, err := w.get(ctx, 0, 1)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusRequestedRangeNotSatisfiable {
		return Object{}, nil
	}
	if err != nil {
		return Object{}, err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, io.LimitReader(body, 2))
	return object, err
}

func (w *web) read(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	current, body, err := w.get(ctx, offset, length)
	if err == nil && (current.Version != object.Version || current.Size != object.Size) {
		return nil, errors.Join(ErrChanged, body.Close())
	}
	return body, err
}

func (w *web) get(ctx context.Context, offset, length int64) (Object, io.ReadCloser, error) {
	request, err := rangeRequest(ctx, w.url, offset, length)
	if err != nil {
		return Object{}, nil, err
	}
	for name, value := range w.headers {
		request.Header.Add(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := w.client.Do(request)
	if err != nil {
		return Object{}, nil, err
	}
	size, err := rangeTotal(response, offset)
	if err != nil {
		_ = response.Body.Close()
		return Object{}, nil, err
	}
	return Object{Size: size, Version: cmp.Or(response.Header.Get("ETag"), response.Header.Get("Last-Modified"))}, response.Body, nil
}

func rangeRequest(ctx context.Context, url string, offset, length int64) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err == nil {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	return request, err
}

// rangeTotal checks that a response starts at offset, and returns the size of the whole file.
func rangeTotal(response *http.Response, offset int64) (int64, error) {
	if response.StatusCode >= http.StatusMultipleChoices {
		return 0, &refusal{response.StatusCode, http.StatusText(response.StatusCode)}
	}
	if response.ContentLength == 0 && offset == 0 {
		return 0, nil
	}
	span, total, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil || size < 0 || !strings.HasPrefix(span, fmt.Sprintf("bytes %d-", offset)) {
		return 0, errNoRanges
	}
	return size, nil
}

func (*web) put(context.Context, string, io.Reader, Condition) error { return errReadOnly }

func (*web) list(context.Context, string) ([]string, error) { return nil, errReadOnly }

func (w *web) Close() error {
	w.client.CloseIdleConnections()
	return nil
}
