package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/twmb/franz-go/pkg/sasl"
	mskiam "github.com/twmb/franz-go/pkg/sasl/aws"

	"lagwatch/internal/setting"
)

// awsLogin is AWS_MSK_IAM.
type awsLogin struct {
	keys   aws.CredentialsProvider // caches, and is safe for concurrent use
	inputs *watchedInputs
}

// load takes a timeout for each HTTP request. The SDK has none, and makes all
// later logins wait for a request that is never answered.
func (o AWSOptions) load(in *watchedInputs, timeout time.Duration) (login, error) {
	// The SDK reads this file once, and need not find it.
	_, _ = in.file(setting.Path(cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename())))

	// MSK ends a session when its keys expire.
	refreshEarly := func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = 5 * time.Minute }
	client := awshttp.NewBuildableClient().WithTimeout(timeout)
	chain, err := config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(o.Profile),
		config.WithRegion(o.STSRegion),
		config.WithDefaultRegion("aws-global"),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // "auto" would use the network here
		config.WithHTTPClient(client),
		config.WithEndpointCredentialOptions(func(container *endpointcreds.Options) { container.HTTPClient = client }),
		config.WithCredentialsCacheOptions(refreshEarly))
	if err != nil {
		return nil, fmt.Errorf("AWS configuration: %s", in.quote(err.Error()))
	}
	if o.RoleARN == "" {
		return awsLogin{chain.Credentials, in}, nil
	}
	role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(chain), o.RoleARN, func(role *stscreds.AssumeRoleOptions) {
		role.RoleSessionName = cmp.Or(o.RoleSessionName, "lagwatch")
		if o.ExternalID != "" {
			role.ExternalID = &o.ExternalID
		}
	})
	return awsLogin{aws.NewCredentialsCache(role, refreshEarly), in}, nil
}

func (awsLogin) Name() string { return mechanismAWS }
func (awsLogin) user() string { return "" }

func (l awsLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	keys, err := l.keys.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return nil, nil, errors.New("no AWS credentials: the profile's credential_process failed") // the SDK's words quote its output
	}
	if err != nil {
		return nil, nil, fmt.Errorf("no AWS credentials from the environment, a profile or a role: %s", l.inputs.quote(err.Error()))
	}
	auth := mskiam.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "lagwatch"}
	session, first, err := auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, address)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; set AWS_REGION", err)
	}
	return session, first, nil
}
