package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"gocloud.dev/blob/s3blob"
)

func dialS3(ctx context.Context, at Location, options Options) (backend, error) {
	query, err := at.parameters("endpoint", "region", "profile", "use_path_style")
	if err != nil {
		return nil, err
	}
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(query.Get("region")), config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(query.Get("profile")), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(options.tune)))
	if err != nil {
		return nil, fmt.Errorf("cannot load the AWS settings: %s", err.Error())
	}
	if options.Anonymous {
		settings.Credentials = aws.AnonymousCredentials{}
	} else if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or read a public object with --anonymous: %s", err.Error())
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		if endpoint := query.Get("endpoint"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		o.UsePathStyle = cmp.Or(query.Get("use_path_style"), fmt.Sprint(o.BaseEndpoint != nil)) == "true"
		if options.ObjectVersion != "" {
			o.APIOptions = append(o.APIOptions, s3Version(options.ObjectVersion))
		}
	})
	if client.Options().BaseEndpoint == nil {
		client = inBucketRegion(ctx, client, at.url.Host)
	}
	opened, err := s3blob.OpenBucket(ctx, client, at.url.Host, &s3blob.Options{RequestChecksumCalculation: settings.RequestChecksumCalculation})
	return &bucket{Bucket: opened, beforeRead: s3IfMatch, beforeWrite: s3IfMatch, refusal: s3Refusal}, err
}

// inBucketRegion returns a client for the bucket's own region, which Amazon names even when it refuses a request.
func inBucketRegion(ctx context.Context, client *s3.Client, name string) *s3.Client {
	var region string
	found, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name}, func(o *s3.Options) { o.RetryMaxAttempts = 1 })
	if err == nil {
		region = aws.ToString(found.BucketRegion)
	} else if refused, ok := errors.AsType[*awshttp.ResponseError](err); ok && refused.Response.Response != nil {
		region = refused.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return s3.New(client.Options(), func(o *s3.Options) { o.Region = cmp.Or(region, o.Region) })
}

// s3Version aims every read at one version. The library has no hook for that on a HEAD request.
func s3Version(version string) func(*middleware.Stack) error {
	aim := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		switch request := in.Parameters.(type) {
		case *s3.HeadObjectInput:
			request.VersionId = &version
		case *s3.GetObjectInput:
			// A version never changes, and SeaweedFS tests If-Match against the latest one.
			request.VersionId, request.IfMatch = &version, nil
		}
		out, metadata, err := next.HandleInitialize(ctx, in)
		if found, ok := out.Result.(*s3.HeadObjectOutput); ok && err == nil {
			err = checkVersion(version, aws.ToString(found.VersionId))
		}
		return out, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("ObjectVersion", aim), middleware.Before)
	}
}

func s3IfMatch(as func(any) bool, version string) {
	var read *s3.GetObjectInput
	var write *transfermanager.UploadObjectInput
	if as(&read) {
		read.IfMatch = &version
	} else if as(&write) {
		write.IfMatch = &version
	}
}

func s3Refusal(err error) *refusal {
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	api, answered := errors.AsType[smithy.APIError](err)
	if !ok || !answered {
		return nil
	}
	return &refusal{response.HTTPStatusCode(), api.ErrorCode()}
}
