//! Choosing among the models that an agent offers for a new session.

use serde_json::{Value, json};

use crate::agent::decode::json::Json;
use crate::agent::decode::turn::{BRIEF, DETAIL};
use crate::text::first_of;

const MOST_OFFERS: usize = 5_000;
const MOST_NAMED: usize = 20;

struct Offer {
    id: String,
    /// What the agent shows to people.
    name: String,
}

/// The method and parameters that select `model`, or why it cannot be had. `opened` is the answer
/// to `session/new`.
pub(super) fn choose(
    model: &str,
    opened: Json<'_>,
    session: &str,
) -> Result<(&'static str, Value), String> {
    let [options, models] = opened.pick(["configOptions", "models"]);
    let is_the_model = |option: &Json<'_>| {
        option.pick(["category", "id"]).into_iter().any(|word| word.is("model"))
    };
    if let Some(option) = options.items().find(is_the_model) {
        let value = find(model, offers(ungrouped(option.get("options")), "value"))?;
        let option = option.get("id").text(BRIEF);
        let params = json!({"sessionId": session, "configId": option, "value": value});
        return Ok(("session/set_config_option", params));
    }
    // Gemini CLI, for one, offers its models only in this way, which never became stable.
    let id = find(model, offers(models.get("availableModels").items(), "modelId"))?;
    Ok(("session/set_model", json!({"sessionId": session, "modelId": id})))
}

/// A list has either options or groups of them.
fn ungrouped(list: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    list.items().flat_map(|item| {
        let members = item.get("options");
        members.items().chain((!members.exists()).then_some(item))
    })
}

fn offers<'a>(items: impl Iterator<Item = Json<'a>>, id_key: &str) -> Vec<Offer> {
    let offer = |item: Json<'_>| {
        let [id, name] = item.pick([id_key, "name"]);
        Offer { id: id.text(DETAIL), name: name.text(BRIEF) }
    };
    items.take(MOST_OFFERS).map(offer).filter(|offer| !offer.id.is_empty()).collect()
}

/// The id of the offer that `model` names. An id may be as unwieldy as `$runtime|openai|m(openai)`,
/// so a name does too.
fn find(model: &str, offers: Vec<Offer>) -> Result<String, String> {
    if offers.is_empty() {
        return Err(format!("the agent offers no choice of model, so it cannot use `{model}`"));
    }
    if offers.iter().any(|offer| offer.id == model) {
        return Ok(model.into());
    }
    let fits = |offer: &&Offer| {
        offer.id.eq_ignore_ascii_case(model) || offer.name.eq_ignore_ascii_case(model)
    };
    let fitting: Vec<_> = offers.iter().filter(fits).collect();
    match fitting[..] {
        [only] => Ok(only.id.clone()),
        [] => Err(format!("the agent has no model `{model}`; it offers {}", ids(offers.iter()))),
        _ => Err(format!("`{model}` could be any of {}", ids(fitting.into_iter()))),
    }
}

fn ids<'a>(offers: impl Iterator<Item = &'a Offer>) -> String {
    first_of(offers.map(|offer| offer.id.clone()), MOST_NAMED).join(", ")
}
