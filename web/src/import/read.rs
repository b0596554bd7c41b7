//! One read of a file's or an address's bytes.

use js_sys::{Promise, Uint8Array};
use leptos::prelude::window;
use vramplan::model::checkpoint::{Reply, Request, Source};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Headers, ReferrerPolicy, RequestCredentials, RequestInit, Response};

use super::{Order, Origin};

/// Serves one request of a loader.
pub async fn read(request: &Request, order: &Order) -> Reply {
    let outcome = match (&request.source, &order.origin) {
        (Source::Url(url), _) => fetch(url, request, &order.token, &order.controller.signal()).await,
        (Source::File(index), Origin::Files(files, _)) => {
            let (start, end) = (request.start as f64, (request.start + request.length) as f64);
            match files[*index].1.slice_with_f64_and_f64(start, end) {
                Ok(part) => bytes(part.array_buffer()).await,
                Err(error) => Err(error),
            }
        }
        (Source::File(_), Origin::Hub(_)) => Ok(Reply::Bytes(Vec::new())),
    };
    outcome.unwrap_or_else(|error| Reply::Failed(error.unchecked_into::<js_sys::Error>().message().into()))
}

async fn fetch(url: &str, request: &Request, token: &str, signal: &AbortSignal) -> Result<Reply, JsValue> {
    let headers = Headers::new()?;
    if let Some(range) = request.range_header() {
        headers.set("Range", &range)?;
    }
    if !token.is_empty() {
        // The browser drops it when the Hub redirects to its CDN.
        headers.set("Authorization", &["Bearer ", token].concat())?;
    }
    let options = RequestInit::new();
    options.set_headers(&headers);
    options.set_credentials(RequestCredentials::Omit);
    options.set_referrer_policy(ReferrerPolicy::NoReferrer);
    options.set_signal(Some(signal));
    let response: Response = JsFuture::from(window().fetch_with_str_and_init(url, &options)).await?.unchecked_into();
    let status = response.status();
    if request.accepts(status) {
        return bytes(response.array_buffer()?).await;
    }
    if let Some(body) = response.body() {
        // It may be a whole weight file.
        JsFuture::from(body.cancel()).await.ok();
    }
    Ok(Reply::Refused { status, error_code: response.headers().get("X-Error-Code")?.unwrap_or_default() })
}

async fn bytes(buffer: Promise) -> Result<Reply, JsValue> {
    Ok(Reply::Bytes(Uint8Array::new(&JsFuture::from(buffer).await?).to_vec()))
}
