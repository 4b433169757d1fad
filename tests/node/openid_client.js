// Logs in through npm's openid-client, tries what must be refused, and prints what happened.
import * as oidc from "openid-client";

const [issuer, id, secret, session, callback] = process.argv.slice(2);
const options = { execute: [oidc.allowInsecureRequests, oidc.enableNonRepudiationChecks] };
const discover = (auth) => oidc.discovery(new URL(issuer), id, undefined, auth, options);
const config = await discover(oidc.ClientSecretBasic(secret));
const browse = (url) => fetch(url, { redirect: "manual", headers: { cookie: `hmdp_session=${session}` } });
const refusal = (attempt) => attempt.then(() => "accepted", (error) => error.error ?? error.status ?? error.message);

async function authorize(redirect_uri = callback) {
  const checks = {
    pkceCodeVerifier: oidc.randomPKCECodeVerifier(),
    expectedState: oidc.randomState(),
    expectedNonce: oidc.randomNonce(),
    maxAge: 600,
  };
  const answer = await browse(
    oidc.buildAuthorizationUrl(config, {
      redirect_uri,
      scope: "openid profile phone",
      state: checks.expectedState,
      nonce: checks.expectedNonce,
      max_age: checks.maxAge,
      code_challenge: await oidc.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
      code_challenge_method: "S256",
    })
  );
  const location = answer.headers.get("location");
  return { status: answer.status, url: location && new URL(location), checks };
}

const redeem = ({ url, checks }, client = config) => oidc.authorizationCodeGrant(client, url, checks);
const userinfo = (tokens) => oidc.fetchUserInfo(config, tokens.access_token, tokens.claims().sub);

const seen = {};
const first = await authorize();
const elsewhere = new URL(`${callback}/other${first.url.search}`);
const wrongVerifier = { ...first.checks, pkceCodeVerifier: oidc.randomPKCECodeVerifier() };
seen.unregisteredRedirect = (await authorize(`${callback}/other`)).status;
seen.wrongRedirect = await refusal(redeem({ ...first, url: elsewhere }));
seen.wrongVerifier = await refusal(redeem({ ...first, checks: wrongVerifier }));
seen.wrongSecret = await refusal(redeem(first, await discover(oidc.ClientSecretBasic("wrong"))));

const replayed = await redeem(first);
seen.user = await userinfo(replayed);
seen.replay = await refusal(redeem(first));
seen.afterTheReplay = await refusal(userinfo(replayed));

const tokens = await redeem(await authorize(), await discover(oidc.ClientSecretPost(secret)));
const refreshed = await oidc.refreshTokenGrant(config, tokens.refresh_token);
seen.afterARefresh = (await userinfo(refreshed)).sub;
const logout = oidc.buildEndSessionUrl(config, { id_token_hint: tokens.id_token, post_logout_redirect_uri: callback });
seen.logoutLeadsTo = (await browse(logout)).headers.get("location");
seen.afterTheLogout = [await refusal(userinfo(refreshed)), await refusal(oidc.refreshTokenGrant(config, tokens.refresh_token))];
console.log(JSON.stringify(seen));
