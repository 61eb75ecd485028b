package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"lagwatch/internal/setting"
)

// isolateAWS keeps the SDK from this machine's credentials and from the network:
// the instance metadata lookup is off, and every service is the given handler.
// It returns the credentials file.
func isolateAWS(t *testing.T, services http.HandlerFunc) setting.Path {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	server := httptest.NewServer(services)
	t.Cleanup(server.Close)
	file := write(t, "")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "eu-west-1",
		"AWS_SHARED_CREDENTIALS_FILE": string(file), "AWS_CONFIG_FILE": string(write(t, "")),
	} {
		t.Setenv(name, value)
	}
	return file
}

// startMSK stands in for MSK: it lets in one key, and checks the signature with the SDK's own signer.
func startMSK(t *testing.T, keys aws.Credentials) string {
	return startSASLBroker(t, func(message []byte) ([]byte, error) {
		var login map[string]string
		if err := json.Unmarshal(message, &login); err != nil {
			return nil, err
		}
		at, _ := time.Parse("20060102T150405Z", login["x-amz-date"])
		request, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/?Action=kafka-cluster:Connect&X-Amz-Expires=900", nil)
		const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
		signed, _, _ := signer.NewSigner().PresignHTTP(t.Context(), keys, request, emptyBody, "kafka-cluster", "eu-west-1", at)
		if want, err := url.Parse(signed); err != nil || want.Query().Get("X-Amz-Signature") != login["x-amz-signature"] {
			return nil, errors.New("[request-1]: Access denied")
		}
		return []byte(`{"version":"2020_10_22","request-id":"1"}`), nil
	})
}

func iamOptions(o AWSOptions) Options {
	return Options{SASL: &SASLOptions{Mechanism: "aws_msk_iam", AWS: o}}
}

func TestIAMSignsWithAProfileThatCanBeReplaced(t *testing.T) {
	file := isolateAWS(t, http.NotFound)
	profile := func(secret string) {
		replace(t, file, "[kafka]\naws_access_key_id=AKID\naws_secret_access_key="+secret)
	}
	profile(password)
	c := load(t, startMSK(t, aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "next"}), iamOptions(AWSOptions{Profile: "kafka"}))
	wantError(t, reach(c), "refused the AWS_MSK_IAM login: [request-1]: Access denied")
	profile("next")
	check(t, reach(c))
}

func TestIAMAssumesARoleOnceAndAgainBeforeItsKeysExpire(t *testing.T) {
	var calls atomic.Int32
	isolateAWS(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.FormValue("RoleArn") + " " + r.FormValue("RoleSessionName") + " " + r.FormValue("ExternalId"); got != "arn:aws:iam::1:role/lag lagwatch x" {
			t.Errorf("asked for %s", got)
		}
		lifetime := time.Hour
		if calls.Add(1) == 1 {
			lifetime = 4 * time.Minute
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, time.Now().Add(lifetime).UTC().Format(time.RFC3339))
	})
	t.Setenv("AWS_ACCESS_KEY_ID", "AKID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", password)
	c := load(t, startMSK(t, aws.Credentials{AccessKeyID: "ROLE", SecretAccessKey: "s", SessionToken: "t"}), iamOptions(AWSOptions{RoleARN: "arn:aws:iam::1:role/lag", ExternalID: "x"}))
	for range 4 {
		check(t, reach(c))
	}
	if calls.Load() != 2 {
		t.Errorf("%d calls to STS, want 2", calls.Load())
	}
}

func TestIAMFailuresNameTheirCause(t *testing.T) {
	file := isolateAWS(t, http.NotFound)
	broker := startMSK(t, aws.Credentials{})
	_, err := iamOptions(AWSOptions{Profile: "absent"}).Load()
	wantError(t, err, "absent")
	wantError(t, reach(load(t, broker, iamOptions(AWSOptions{}))), "no AWS credentials")

	replace(t, file, "[default]\ncredential_process=echo "+password)
	wantError(t, reach(load(t, broker, iamOptions(AWSOptions{}))), "credential_process failed")

	replace(t, file, "[default]\naws_access_key_id=AKID\naws_secret_access_key="+password)
	t.Setenv("AWS_REGION", "")
	wantError(t, reach(load(t, broker, iamOptions(AWSOptions{}))), "set AWS_REGION")
}

// The SDK makes every login wait for the one request that is under way.
func TestIAMRecoversFromARequestThatIsNeverAnswered(t *testing.T) {
	for service, reply := range map[string]string{
		"STS": `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
		"container agent": `{"AccessKeyId": "TASK", "SecretAccessKey": "s"}`,
	} {
		t.Run(service, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
			defer cancel()
			var calls atomic.Int32
			isolateAWS(t, func(w http.ResponseWriter, _ *http.Request) {
				if calls.Add(1) == 1 {
					<-t.Context().Done()
				}
				fmt.Fprint(w, reply)
			})
			t.Setenv("AWS_MAX_ATTEMPTS", "1")
			var o AWSOptions
			if service == "STS" {
				o.RoleARN = "arn:aws:iam::1:role/lag"
				t.Setenv("AWS_ACCESS_KEY_ID", "AKID")
				t.Setenv("AWS_SECRET_ACCESS_KEY", password)
			} else {
				t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.Getenv("AWS_ENDPOINT_URL"))
			}
			l, err := o.load(new(watchedInputs), 200*time.Millisecond)
			check(t, err)
			for ctx.Err() == nil {
				if _, _, err = l.Authenticate(ctx, "127.0.0.1:9098"); err == nil {
					return
				}
			}
			t.Error(err)
		})
	}
}
